"""What an audit keeps of a row. It is small, so that another process can send it."""

from collections.abc import Iterator, Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from tokviz.chat import stops
from tokviz.checks.audit.screening import Screen
from tokviz.core.tokenizer import Tokenizer
from tokviz.examples.records import Record
from tokviz.examples.shapes.conversion import as_ids, as_messages
from tokviz.findings import Finding, Outcomes
from tokviz.inputs.rows import Row
from tokviz.weights.untrained import Use

_CONVERSIONS = {"messages": as_messages, "ids": as_ids}


class Wanted(NamedTuple):
    """What to work out beside the usual."""

    suspects: frozenset[int] = frozenset()
    """The IDs whose uses are noted."""
    form: str | None = None
    """What kept rows are converted to."""


class Summary(NamedTuple):
    number: int
    source: Row
    """Only its place."""
    outcomes: Outcomes
    error: str | None = None
    shape: str = ""
    parts: Sequence[str] = ()
    lengths: Sequence[int] = ()
    trained: Sequence[int] | None = None
    """Of each part, within the maximum length. None if a mask is unavailable."""
    fingerprint: int = 0
    unused: frozenset[str] = frozenset()
    unread: Sequence[str] = ()
    is_chat: bool = False
    has_media: bool = False
    reply_ending: Sequence[int] = ()
    """That of the first reply in its batch."""
    uses: Sequence[Use] = ()
    converted: Any = None
    """The row in the form in which it is kept."""

    @property
    def codes(self) -> tuple[str, ...]:
        return tuple(
            {finding.code: 0 for finding in self.outcomes.findings if finding.scope != "setup"}
        )

    @property
    def warnings(self) -> list[Finding]:
        """The row's own: none of the template's, and none that an edit to the model cures."""
        return [
            finding
            for finding in self.outcomes.findings
            if finding.level == "warning" and finding.scope != "setup" and not finding.edit
        ]


def summaries_of(tokenizer: Tokenizer, wanted: Wanted, records: list[Record]) -> Iterator[Summary]:
    screen, ending = Screen(tokenizer, records), list[int]()
    distinct: dict[object, Outcomes] = {}  # what rows share is then pickled once
    for record in records:
        if not ending and record.examples and (chat := record.examples[0].rendering):
            ending = stops.reply_ending(chat) or []
        outcomes = record.outcomes_with(map(screen.outcomes, record.examples))
        key = *outcomes.checked, *outcomes.skips, *map(id, outcomes.findings)
        yield _summary(wanted, record, distinct.setdefault(key, outcomes), ending)


def _summary(wanted: Wanted, record: Record, outcomes: Outcomes, ending: list[int]) -> Summary:
    source = record.source
    start = record.number, Row(None, source.number, source.line, file=source.file), outcomes
    if record.error:
        return Summary(*start, str(record.error))
    examples, chat = record.examples, record.examples[0].rendering
    trained = [
        int(np.count_nonzero(mask[: example.cut_at]))
        for example in examples
        if (mask := example.trained) is not None
    ]
    return Summary(
        *start,
        shape=record.shape,
        parts=[example.name for example in examples],
        lengths=[len(example.ids) for example in examples],
        trained=trained if len(trained) == len(examples) else None,
        fingerprint=abs(hash(tuple(tuple(example.ids[: example.cut_at]) for example in examples))),
        unused=record.unused,
        unread=record.unread,
        is_chat=chat is not None,
        has_media=record.media is not None,
        reply_ending=ending,
        uses=list(_uses(record, wanted.suspects)) if wanted.suspects else (),
        converted=_CONVERSIONS[wanted.form](record) if wanted.form else None,
    )


def _uses(record: Record, suspects: frozenset[int]) -> Iterator[Use]:
    for example in record.examples:
        ids = example.ids[: example.cut_at]
        if used := suspects.intersection(ids):
            written = (
                set()
                if example.trained is None
                else used.intersection(compress(ids, example.trained))
            )
            yield from (Use(token, token in written) for token in sorted(used))
