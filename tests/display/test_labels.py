import pandas as pd
import pytest

from tokviz.display.labels import short_names
from tokviz.ui.parts.grid import fitted

RUN = "/home/me/a-very-long-name-of-a-folder/and-of-the-run-that-is-in-it"


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (
            [f"{RUN}/checkpoint-500", f"{RUN}/checkpoint-1000"],
            ["checkpoint-500", "checkpoint-1000"],
        ),
        (["a/gpt2", "b/gpt2", "demo"], ["a/gpt2", "b/gpt2", "demo"]),
        (["x" * 40 + "-500", "demo"], ["x" * 16 + "…" + "x" * 13 + "-500", "demo"]),
        (
            ["x" * 20 + each + "x" * 20 for each in "ab"],
            ["x" * 20 + each + "x" * 20 for each in "ab"],
        ),
    ],
)
def test_short_names_stay_distinct(names, expected):
    assert short_names(names) == expected


def test_a_cell_is_whole_or_ends_in_a_sign():
    rows = pd.DataFrame({"id": [1, 2], "text": ["a", "b" * 30]}, index=[7, 7])
    shown, config = fitted(rows, longest=10)
    assert shown["text"].tolist() == ["a", "b" * 9 + "…"]
    assert config["text"]["width"] > fitted(rows[:1])[1]["text"]["width"]
