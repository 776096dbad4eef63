"""Where each character of a prompt came from, and what became of each text of the input."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby
from typing import Any, NamedTuple

from tokviz.chat.sandbox.message_fields import (
    CALL_NAME,
    FieldSpan,
    Message,
    MessageField,
    fields_in,
    rewrite,
)
from tokviz.chat.sandbox.traced import COMPUTED, INPUT, SPELLINGS, Mark, Span, marked, runs_of
from tokviz.chat.sandbox.tracing import REACHED, traced_template, with_plain_newlines

# A template reads the rest, such as a role or a type, and need not print it.
_TO_BE_PRINTED = re.compile(
    r"documents\[.*|tools\[.*(\.name|\.description|\.enum\[\d+])|messages\[.*\.arguments[.\[].*"
)
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+>")  # of an object that is printed
_NAMES_TO_BE_PRINTED = re.compile(r"tools\[.*\.properties|messages\[.*\.arguments([.\[].*)?")


class Origin(NamedTuple):
    span: Span
    line: int
    """Of the template, from 1."""
    field: str | None
    """Such as `messages[1].content`."""
    kind: str
    """It is "template" for the template's own text, or else "input" or "computed"."""
    source: Span
    """What wrote it, in the template with plain newlines."""
    calls: tuple[Span, ...]
    """The calls of macros that led there, from the innermost."""

    @property
    def words(self) -> str:
        return f"line {self.line}" + f", {self.field}" * bool(self.field)

    @classmethod
    def from_json(cls, values: list[Any]) -> "Origin":
        span, line, field, kind, source, calls = values
        return cls(tuple(span), line, field, kind, tuple(source), tuple(map(tuple, calls)))


class Stray(NamedTuple):
    """A part of the prompt that nobody wrote to be printed."""

    start: int
    end: int
    what: str
    """It is "indentation", or the type of a Python value."""
    line: int
    field: str | None


class _Leaf(NamedTuple):
    path: str
    text: str
    is_to_be_printed: bool = False
    field: int | None = None


class Trace:
    """A second rendering. The text is the real one's, and there is no map if the two differ."""

    def __init__(self, source: str, messages: list[Message], variables: dict[str, Any]) -> None:
        self._source, self._leaves, self.fields = source, list[_Leaf](), list[MessageField]()
        self._variables = {
            name: value if name.endswith("_token") else self._marked(value, name)
            for name, value in variables.items()
        }
        self._messages = rewrite(self._marked(messages, "messages"), self._with_fields)
        self._reached = set[int]()
        self._runs: list[tuple[int, int, Mark]] | None = None

    def _leaf(self, value: Any, leaf: _Leaf) -> Any:
        self._leaves.append(leaf)
        runs = [(len(leaf.text), Mark(INPUT, len(self._leaves) - 1))]
        return marked(value, runs if leaf.text else [])

    def _marked(self, value: Any, path: str) -> Any:
        if isinstance(value, dict):
            are_names = bool(_NAMES_TO_BE_PRINTED.fullmatch(path))
            return {
                self._leaf(key, _Leaf(f"{path}.{key}", key, are_names)): self._marked(
                    item, f"{path}.{key}"
                )
                for key, item in value.items()
            }
        if isinstance(value, list):
            return [self._marked(item, f"{path}[{index}]") for index, item in enumerate(value)]
        if value is None or isinstance(value, bool):
            return value
        # The strings of a message are its fields.
        is_a_field = isinstance(value, str) and path.startswith("messages")
        return self._leaf(
            value, _Leaf(path, str(value), not is_a_field and bool(_TO_BE_PRINTED.fullmatch(path)))
        )

    def _with_fields(self, text: str, message: int, kind: str) -> Any:
        runs, position = [], 0
        for _, whole in runs_of(text):
            path = self._leaves[whole.leaf or 0].path
            for start, end, own_kind in fields_in(text, kind):
                ink = str.__str__(text[start:end])
                self._leaves.append(_Leaf(path, ink, field=len(self.fields)))
                self.fields.append(MessageField(message, own_kind, ink, path))
                runs += [
                    (start - position, whole),
                    (end - start, Mark(INPUT, len(self._leaves) - 1)),
                ]
                position = end
            runs.append((len(text) - position, whole))
        return marked(text, [run for run in runs if run[0]])

    def follow(self, text: str, *, is_cut: bool) -> None:
        """With `is_cut` the real text ends in the last message, which is to be continued."""
        from transformers.utils import chat_template_utils

        aliased = getattr(chat_template_utils, "_alias_reasoning_fields", list)(self._messages)
        traced = traced_template(self._source).template.render(
            self._variables | {REACHED: self._reached}, messages=aliased
        )
        ours, real = (
            _ADDRESS.sub(lambda found: "?" * len(found[0]), side) for side in (traced, text)
        )
        if ours == real or (is_cut and ours.startswith(real)):
            self._text, self._runs, position = text, [], 0
            for size, mark in runs_of(traced[: len(text)]):
                self._runs.append((position, position := position + size, mark))

    def _line(self, mark: Mark) -> int:
        return bisect_right(_line_starts(self._source), (mark.source or (0, 0))[0])

    def _path(self, mark: Mark) -> str | None:
        return None if mark.leaf is None else self._leaves[mark.leaf].path

    @property
    def origins(self) -> list[Origin] | None:
        if self._runs is None:
            return None

        def facts(run: tuple[int, int, Mark]) -> tuple[Any, ...]:
            mark = run[2]
            return self._line(mark), self._path(mark), mark.kind, mark.source or (0, 0), mark.calls

        groups = ((shared, list(runs)) for shared, runs in groupby(self._runs, facts))
        return [Origin((runs[0][0], runs[-1][1]), *shared) for shared, runs in groups]

    @property
    def branches(self) -> list[tuple[int, bool]]:
        """The offset of each run of statements in the template, and whether it was reached."""
        offsets = traced_template(self._source).branches if self._runs is not None else []
        return [(offset, offset in self._reached) for offset in offsets]

    @property
    def strays(self) -> Iterator[Stray]:
        for what, group in groupby(self._runs or [], lambda run: run[2].stray):
            if what and (runs := list(group)):
                field = next(filter(None, (self._path(mark) for *_, mark in runs)), None)
                yield Stray(runs[0][0], runs[-1][1], what, self._line(runs[0][2]), field)

    def _is_in_computed_text(self, text: str) -> bool:
        """An operation that we cannot follow may have written it."""
        computed = (self._text[a:b] for a, b, mark in self._runs or [] if mark.kind == COMPUTED)
        return any(spell(text) in part for part in computed for spell in SPELLINGS)

    @property
    def lost(self) -> list[tuple[str, str]]:
        """The path and the text of each leaf that is no field, and should have been printed."""
        seen = {mark.leaf for *_, mark in self._runs or []}
        return [
            leaf[:2]
            for index, leaf in enumerate(self._leaves if self._runs else [])
            if leaf.is_to_be_printed
            and index not in seen
            and leaf.text.strip()
            and not self._is_in_computed_text(leaf.text)
        ]

    def spans(self) -> list[FieldSpan] | None:
        """It also notes each field's line. None if the fields cannot be followed."""
        if self._runs is None:
            return None
        spans, written = list[FieldSpan](), dict[int, int]()
        for start, end, mark in self._runs:
            if mark.leaf is None or (index := self._leaves[mark.leaf].field) is None:
                continue
            field = self.fields[index]
            is_begun = 0 < written.get(index, 0) < len(field.text)
            if spans and spans[-1].field == index and (is_begun or spans[-1].end == start):
                spans[-1] = spans[-1]._replace(end=end)
            elif index not in written or field.kind != CALL_NAME:  # a result may repeat the name
                spans.append(FieldSpan(start, end, index))
            written[index] = written.get(index, 0) + end - start
            self.fields[index] = field._replace(line=self._line(mark))
        unseen = (field for index, field in enumerate(self.fields) if index not in written)
        return (
            None if any(self._is_in_computed_text(f.text) for f in unseen if f.text[3:]) else spans
        )


@lru_cache(maxsize=8)
def _line_starts(source: str) -> list[int]:
    return [0, *(match.end() for match in re.finditer("\n", with_plain_newlines(source)))]
