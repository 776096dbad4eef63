"""The rows of taggers, classifiers, question answering and embedding models."""

import re
from typing import Any

from tokviz.errors import TokvizError
from tokviz.examples.from_words import Words
from tokviz.inputs.json_files import check_plain
from tokviz.wording import quote

Cells = dict[str, Any]

WORDS = ("tokens", "words")
TAGS = ("ner_tags", "tags", "labels", "label", "ner", "pos_tags", "upos", "chunk_tags")
LABELS = ("label", "labels", "score")
PAIRS = (
    ("text", "text_pair"),
    ("sentence1", "sentence2"),
    ("text1", "text2"),
    ("premise", "hypothesis"),
    ("question1", "question2"),
    ("question", "sentence"),
    ("question", "passage"),
    ("query", "passage"),
    ("query", "document"),
)
ANCHORS, POSITIVES = ("anchor", "query", "question"), ("positive", "pos")
NEGATIVES = ("negative", "neg", *(f"negative_{number}" for number in range(1, 33)))
NAMES = {*WORDS, *TAGS, *LABELS, *ANCHORS, *POSITIVES, *NEGATIVES, "context", *sum(PAIRS, ())}

PRINTED_LIST = re.compile(r"\['.*['\"]\]\Z", re.DOTALL)

_MOST_TEXTS = 100


def first_of(row: Cells, names: tuple[str, ...], kind: Any = object) -> str | None:
    return next((name for name in names if isinstance(row.get(name), kind) and name in row), None)


def pair_in(row: Cells) -> tuple[str, str] | None:
    return next((pair for pair in PAIRS if row.keys() >= set(pair)), None)


def printed_list(key: str) -> TokvizError:
    return TokvizError(
        f"{quote(key)} holds a list as Python prints it, which is what to_csv writes. A trainer "
        "reads that as one string.",
        "Save the data with to_json or to_parquet.",
    )


def _text(row: Cells, key: str) -> str:
    if not isinstance(text := row[key], str):
        raise TokvizError(f"{quote(key)} is of the type {type(text).__name__}.", "Give a string.")
    check_plain(text, quote(key))
    return text


def tagged(row: Cells) -> dict[str, Words]:
    words, tags = (first_of(row, names, list) or "" for names in (WORDS, TAGS))
    if not (row[words] and all(isinstance(word, str) for word in row[words])):
        raise TokvizError(f"{quote(words)} is not a list of words.", "Give a string for each.")
    check_plain(row[words], quote(words))
    return {"": Words(row[words], tags=row[tags])}


def together(row: Cells, *keys: str) -> dict[str, Words]:
    first, *second = (_text(row, key) for key in keys)
    return {"": Words(first, second[0] if second else None)}


def apart(row: Cells) -> dict[str, Words]:
    """An embedding model reads each text alone. A column may hold several."""
    has_positive = first_of(row, POSITIVES)
    keys = [first_of(row, ANCHORS), has_positive, *NEGATIVES] if has_positive else pair_in(row)
    texts: Cells = {}
    for key in (name for name in keys or () if name and name in row):
        is_list = isinstance(row[key], list)
        if key in (*POSITIVES, *NEGATIVES) and not is_list and PRINTED_LIST.match(str(row[key])):
            raise printed_list(key)
        if row[key] == [] and key not in NEGATIVES:
            raise TokvizError(f"{quote(key)} is an empty list.", "Give at least one text.")
        texts |= (
            {f"{key}[{at}]": text for at, text in enumerate(row[key])}
            if is_list
            else {key: row[key]}
        )
    if not 0 < len(texts) <= _MOST_TEXTS:
        raise TokvizError(f"The row has {len(texts):,} texts.", f"Give from 1 to {_MOST_TEXTS}.")
    return {key: Words(_text(texts, key)) for key in texts}
