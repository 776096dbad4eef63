from tokviz import Finding
from tokviz.core.view import entries
from tokviz.display import markdown, notebook
from tokviz.findings import Place

(FOUND,) = entries(
    [Finding("a-code", "warning", "A headline", "It has “ a b  c”.", "Remove it.", Place("“] ”"))]
)


def test_a_finding_has_a_line_for_each_part_and_shows_its_spaces():
    assert markdown.finding(FOUND).split("  \n") == [
        "**A headline**",
        "It has “` ␣a b␣␣c `”\\.",
        "**Fix:** Remove it\\.",
        ":small[a-code · “\\]␣”]",
    ]


def test_so_it_has_in_a_notebook():
    html = notebook._entry(FOUND)
    lines = ["⚠ A headline", "It has “␣a b␣␣c”.", "Fix: Remove it.", "a-code · “]␣”"]
    places = [html.index(f">{line}</div>") for line in lines]
    assert places == sorted(places)
