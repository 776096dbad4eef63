"""Rows of IDs, lined up with the labels and masks that were printed beside them."""

from collections import defaultdict
from dataclasses import dataclass

from tokviz.errors import TokvizError
from tokviz.inputs.ids import Row, parse_ids

_NOT_IDS = ("_mask", "_masks", "token_type_ids", "position_ids", "offset_mapping", "length")


@dataclass(frozen=True)
class Sample:
    name: str
    ids: list[int]
    labels: list[int] | None = None
    attention_mask: list[int] | None = None


def line_up(rows: list[Row]) -> list[Sample]:
    """The inputs come first. Labels of another length, as in translation, stand alone."""
    named: dict[str, list[list[int]]] = defaultdict(list)
    for row in rows:
        named[(row.name or "").rpartition(".")[2]].append(row.ids)
    names = [name for name in named if not name.endswith(_NOT_IDS)]
    if rows and not names:
        raise TokvizError("These are masks or positions, not token IDs. Paste input_ids with them.")
    names.sort(key=lambda name: (name != "input_ids", name == "labels"))

    def beside(name: str, index: int) -> list[int] | None:
        inputs, others = named[names[0]], named[name]
        fits = len(others) == len(inputs) and len(others[index]) == len(inputs[index])
        return others[index] if fits else None

    samples = []
    for name in names:
        for index, ids in enumerate(named[name]):
            title = f"{name or 'row'}[{index}]" if len(named[name]) > 1 else name or "IDs"
            if name == names[0]:
                samples.append(
                    Sample(title, ids, beside("labels", index), beside("attention_mask", index))
                )
            else:
                samples.append(Sample(title, ids))
    return samples


def one_row(text: str) -> list[int]:
    """The IDs of an input that may not be a batch."""
    samples = line_up(parse_ids(text))
    if samples[1:] and samples[1].name != "labels":
        raise TokvizError("These are several rows of IDs. Paste one of them.")
    return samples[0].ids if samples else []
