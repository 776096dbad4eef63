import pytest

from tests.support import BERT, GPT2, load
from tokviz.explore.vocabulary import by_script, search, search_hint, vocabulary_table


def test_the_vocabulary_is_searched_by_readable_text_and_by_id():
    table = vocabulary_table(load(GPT2))
    assert (len(table), by_script(table)["tokens"].sum()) == (50257, 50257)
    assert table.iloc[995].tolist() == [
        995,
        " world",
        "Ġworld",
        "20 77 6f 72 6c 64",
        6,
        "Latin",
        "regular",
    ]
    assert "Ã©" in search(table, "é")["piece"].tolist()
    assert 6894 in search(table, "world")["id"].tolist()
    assert 6894 not in search(table, " world")["id"].tolist()
    assert (
        search(table, "995")["id"].tolist()[:1]
        == search(table, "Ġworld")["id"].tolist()[:1]
        == [995]
    )
    assert search(table, "10-12")["id"].tolist() == [10, 11, 12]
    assert search(table, "", kinds=["special"])["text"].tolist() == ["<|endoftext|>"]
    assert search(table, "12520", scripts=["Parts of characters"])["text"].tolist() == [
        " \\xf0\\x9f"
    ]
    assert search(table, "の", scripts=["Hiragana"])["text"].iloc[0] == "の"


def test_a_leading_space_finds_the_start_of_a_word_in_wordpiece():
    assert search(vocabulary_table(load(BERT)), " ship")["piece"].iloc[0] == "ship"


@pytest.mark.parametrize(
    ("query", "first"), [("␣the", 262), ("↵", 198), ("⇥", 197), ("50,256", 50256), ("100 ", 100)]
)
def test_the_search_finds_what_the_table_shows(query, first):
    assert search(vocabulary_table(load(GPT2)), query)["id"].iloc[0] == first


@pytest.mark.parametrize(
    ("query", "kinds", "hint"),
    [
        ("endoftext", ["regular"], "Clear Kind and Script to see 1 token."),
        ("60001", [], "from 0 to 50,256"),
        ("20-10", [], "lower end first"),
        ("WAITRESS ", [], "“waitress” finds 1 token"),
        ("zorbflex", ["regular"], "Tokenize page"),
    ],
)
def test_a_search_with_no_result_has_a_hint(query, kinds, hint):
    table = vocabulary_table(load(GPT2))
    assert search(table, query, kinds).empty
    assert hint in search_hint(table, query, bool(kinds))


def test_whole_matches_come_first():
    found = search(vocabulary_table(load(GPT2)), "cat")
    assert list(found["text"][:2]) == ["cat", " cat"]
    assert found["id"].iloc[2] < found["id"].iloc[:2].min()
