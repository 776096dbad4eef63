import pytest

from tokviz import Finding
from tokviz.display import markdown, notebook
from tokviz.findings.advice import split_off_fix

FOUND = Finding("a-code", "warning", "It has “ a b  c”. Remove it.", "“] ”", headline="A headline")


@pytest.mark.parametrize(
    ("what_happened", "fix"),
    [
        ("It is long. The end is cut off.", "Shorten it. Or split it."),
        ("It has “a. Remove b”.", "If that is not meant, retype it."),
        ("It differs.", 'In config.json, set “"a": 1”.'),
        ("Use of it varies. Settings differ.", ""),
    ],
)
def test_a_message_is_split_before_its_fix(what_happened, fix):
    assert split_off_fix(f"{what_happened} {fix}".strip()) == (what_happened, fix)


def test_a_finding_has_a_line_for_each_part_and_shows_its_spaces():
    assert markdown.finding(FOUND).split("  \n") == [
        "**A headline**",
        "It has “` ␣a b␣␣c `”\\.",
        "**Fix:** Remove it\\.",
        ":small[a-code · “\\]␣”]",
    ]


def test_so_it_has_in_a_notebook():
    html = notebook._finding(FOUND)
    lines = ["⚠ A headline", "It has “␣a b␣␣c”.", "Fix: Remove it.", "a-code · “]␣”"]
    places = [html.index(f">{line}</div>") for line in lines]
    assert places == sorted(places)
