"""Strings that know where each of their characters came from."""

import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from markupsafe import Markup

Span = tuple[int, int]

TEMPLATE, INPUT, COMPUTED = "template", "input", "computed"
INDENTATION = "indentation"


class Mark(NamedTuple):
    kind: str = COMPUTED
    leaf: int | None = None
    """Which text of the input it is."""
    source: Span | None = None
    """What wrote it, in the template."""
    calls: tuple[Span, ...] = ()
    """The calls of macros that led there, from the innermost."""
    stray: str = ""
    """If nobody wrote it to be printed: "indentation", or the type of a Python value."""


Runs = list[tuple[int, Mark]]
"""Stretches of a text, each as its length and its mark."""


class _Marked:
    # The sandbox hides a name with an underscore. Jinja may make one of these that has no runs.
    _runs: Runs = []  # noqa: RUF012


class _Text(_Marked, str):
    def __str__(self) -> str:
        return self

    def __getitem__(self, key: Any) -> str:
        text = str.__getitem__(self, key)
        start, stop, step = (
            key if isinstance(key, slice) else slice(key, key + 1 or None)
        ).indices(len(self))
        return marked(text, _between(runs_of(self), start, stop)) if step == 1 else text


class _Markup(_Marked, Markup):
    """What the `safe` filter gives."""


class _Integer(_Marked, int):
    pass


class _Float(_Marked, float):
    pass


_Text.__name__ = "str"  # a method that is printed by mistake names its class
_KINDS = ((Markup, _Markup), (str, _Text), (int, _Integer), (float, _Float))


def marked(value: Any, runs: Runs) -> Any:
    made = next(ours for theirs, ours in _KINDS if isinstance(value, theirs))
    copy = made(str.__str__(value) if isinstance(value, str) else value)
    copy._runs = runs
    return copy


def runs_of(text: str) -> Runs:
    return getattr(text, "_runs", None) or [(len(text), Mark())] * bool(text)


def remarked(text: str, change: Callable[[Mark], Mark]) -> Any:
    return marked(text, [(size, change(mark)) for size, mark in runs_of(text)])


def joined(parts: Iterable[str]) -> Any:
    texts = list(parts)
    return marked("".join(texts), [run for text in texts for run in runs_of(text)])


def _between(runs: Runs, start: int, stop: int) -> Runs:
    kept, position = [], 0
    for size, mark in runs:
        if (overlap := min(position + size, stop) - max(position, start)) > 0:
            kept.append((overlap, mark))
        position += size
    return kept


def _as_json(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]


SPELLINGS: tuple[Callable[[str], str], ...] = (
    _as_json,
    lambda text: json.dumps(text)[1:-1],
    lambda text: repr(text)[1:-1],
    str.__str__,
)


def recovered(result: Any, *inputs: Any) -> Any:
    """What Python made of `inputs`, with their marks wherever they are found in it, in order."""
    subject = inputs[0]
    if isinstance(subject, _Text) and isinstance(result, list | tuple):
        return type(result)(_pieces(result, subject))
    if not isinstance(result, str) or getattr(result, "_runs", None):
        return result
    if isinstance(subject, str) and not inputs[1:]:
        if len(result) == len(subject):  # as after `upper`
            return marked(result, runs_of(subject))
        if (start := subject.find(result)) >= 0:  # as after `trim`
            return marked(result, _between(runs_of(subject), start, start + len(result)))
    return marked(result, list(_found_in(result, list(_leaves(inputs)), isinstance(subject, str))))


def _pieces(parts: Iterable[Any], whole: str) -> Iterator[Any]:
    """As `split` gives them: with separators of one length between them, or else white space."""
    texts, position = list(parts), 0
    if not all(type(text) is str for text in texts):
        yield from texts
        return
    gap = (len(whole) - sum(map(len, texts))) // max(len(texts) - 1, 1)
    for number, text in enumerate(texts):
        is_next = number and whole.startswith(text, position + gap)
        start = position + gap if is_next else whole.find(text, position)
        position = start + len(text) if start >= 0 else position
        yield whole[start:position] if start >= 0 else text


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, dict):
        value = list(value.items())
    if isinstance(value, list | tuple):
        for item in value:
            yield from _leaves(item)
    elif isinstance(value, _Marked):
        yield value


def _found_in(result: str, leaves: list[Any], may_be_changed: bool) -> Iterator[tuple[int, Mark]]:
    """Where a text was changed too much to be found, it takes what lies between its neighbours."""
    position, unfound = 0, Mark()
    for leaf in leaves:
        text, start = str.__str__(str(leaf)), 0
        for size, mark in leaf._runs:
            part, start = text[start : start + size], start + size
            found = (
                (result.find(form, position), -len(form))
                for form in {spell(part) for spell in SPELLINGS}
            )
            at, length = min((place for place in found if place[0] >= 0), default=(-1, 0))
            if at >= 0:
                yield from [(at - position, unfound)] * (at > position)
                yield -length, mark
                position, unfound = at - length, Mark()
            elif may_be_changed and mark.kind == INPUT:
                unfound = mark
    yield from [(len(result) - position, unfound)] * (len(result) > position)
