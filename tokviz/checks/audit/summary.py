"""What an audit keeps of a row. It is small, so that another process can send it."""

from itertools import compress
from typing import Any, NamedTuple

from tokviz.chat import stops
from tokviz.chat.render import Chat
from tokviz.examples.records import AuditRow
from tokviz.examples.shapes.conversion import as_ids, as_messages
from tokviz.findings import Finding
from tokviz.weights.untrained import Use


class Wanted(NamedTuple):
    """What to work out beside the usual."""

    suspects: frozenset[int] = frozenset()
    """The IDs whose uses are noted."""
    form: str | None = None
    """What kept rows are converted to."""


class Summary(NamedTuple):
    number: int
    where: str
    error: str | None
    codes: tuple[str, ...]
    shape: str = ""
    findings: tuple[Finding, ...] = ()
    """Its own, with their place."""
    of_the_setup: tuple[Finding, ...] = ()
    checked: tuple[str, ...] = ()
    skips: tuple[tuple[str, str], ...] = ()
    parts: tuple[str, ...] = ()
    lengths: tuple[int, ...] = ()
    trained: tuple[int, ...] | None = None
    """Of each part, within the maximum length. None if a mask is unavailable."""
    fingerprint: int = 0
    unused: frozenset[str] = frozenset()
    conversions: frozenset[str] = frozenset()
    is_chat: bool = False
    has_media: bool = False
    reply_ending: tuple[int, ...] = ()
    engines_disagree: bool = False
    uses: tuple[Use, ...] = ()
    converted: Any = None
    """The row in the form in which it is kept."""
    unread: tuple[str, ...] = ()


class Summarizer:
    def __init__(self, wanted: Wanted) -> None:
        self._wanted = wanted
        self._shared: dict[Any, Any] = {}

    def _once(self, value: Any) -> Any:
        """Most rows have the same, and pickle then writes it once."""
        return self._shared.setdefault(value, value)

    def _first_like(self, finding: Finding) -> Finding:
        """An audit says each fault of its setup once."""
        first: Finding = self._shared.setdefault(
            (finding.level, finding.code, finding.place.key), finding
        )
        return first

    def __call__(self, row: AuditRow) -> Summary:
        if row.error:
            return Summary(row.number, row.where, row.error, row.codes)
        first, outcomes, findings = row.sequences[0].result, row.outcomes, tuple(row.findings)
        limit, masks = first.tokenizer.max_length, [each.mask for each in row.sequences]
        ids = [each.result.ids[:limit] for each in row.sequences]
        trained = tuple(sum(mask[:limit]) for mask in masks if mask is not None)
        has_masks, is_chat = len(trained) == len(masks), isinstance(first, Chat)
        ending = stops.reply_ending(first) if isinstance(first, Chat) and row.is_sampled else None
        convert = {"messages": as_messages, "ids": as_ids}.get(self._wanted.form or "")
        return Summary(
            row.number,
            row.where,
            None,
            tuple({each.code: 0 for each in findings}),
            row.shape,
            findings,
            tuple(self._first_like(each) for each in outcomes.findings if each.scope == "setup"),
            self._once(tuple(outcomes.checked)),
            tuple(outcomes.skips),
            tuple(each.part for each in row.sequences),
            tuple(len(each.result.ids) for each in row.sequences),
            trained if has_masks else None,
            abs(hash(tuple(map(tuple, ids)))),
            self._once(frozenset(row.unused)),
            self._once(frozenset(row.conversions)),
            is_chat,
            row.media is not None,
            tuple(ending or ()),
            row.engines_disagree,
            self._uses(ids, masks) if self._wanted.suspects else (),
            convert(row) if convert else None,
            row.unread,
        )

    def _uses(self, ids: list[list[int]], masks: list[list[int] | None]) -> tuple[Use, ...]:
        found = []
        for own, mask in zip(ids, masks, strict=True):
            used = self._wanted.suspects.intersection(own)
            written = used.intersection(compress(own, mask or []))
            found += [Use(each, each in written) for each in sorted(used)]
        return tuple(found)
