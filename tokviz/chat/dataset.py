"""The audit of a data set of conversations, streamed."""

from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple

from tokviz.batching import batched_by_size
from tokviz.chat import pool
from tokviz.chat.layout import Layout
from tokviz.chat.render import Chat, Request, job_for, template_source, tokenized
from tokviz.core.tokenizer import Tokenizer
from tokviz.errors import TokvizError
from tokviz.findings import Finding
from tokviz.inputs.conversations import parse_conversation
from tokviz.inputs.json_files import Record

_BATCH_CHARACTERS = 60_000


class AuditRow(NamedTuple):
    record: Record
    error: str | None = None
    tokens: int = 0
    trained: int | None = None
    """Within the maximum length. None if the mask cannot be determined."""
    is_cut_off: bool = False
    findings: tuple[Finding, ...] = ()


@dataclass
class Audit:
    """Running totals, whose size does not grow with the number of rows."""

    conversations: int = 0
    bad_lines: int = 0
    cut_off: int = 0
    untrained: int = 0
    mask_unavailable: int = 0
    lengths: Counter[int] = field(default_factory=Counter)
    findings: Counter[tuple[str, str]] = field(default_factory=Counter)
    """How many conversations have each level and code."""

    def add(self, row: AuditRow) -> None:
        if row.error:
            self.bad_lines += 1
            return
        self.conversations += 1
        self.cut_off += row.is_cut_off
        self.untrained += row.trained == 0
        self.mask_unavailable += row.trained is None
        self.lengths[row.tokens] += 1
        self.findings.update({(finding.level, finding.code) for finding in row.findings})

    def totals(self) -> dict[str, int]:
        return {
            "conversations": self.conversations,
            "bad_lines": self.bad_lines,
            "cut_off": self.cut_off,
            "no_trained_token": self.untrained,
            "mask_unavailable": self.mask_unavailable,
            "tokens": sum(length * count for length, count in self.lengths.items()),
            "longest": max(self.lengths, default=0),
        }

    @property
    def has_warnings(self) -> bool:
        faults = self.bad_lines + self.cut_off + self.untrained
        return faults > 0 or any(level == "warning" for level, _ in self.findings)


class _Batch(NamedTuple):
    bad: list[AuditRow]
    records: list[Record]
    requests: list[Request]
    layouts: Future[list[Layout | str]]


def audit_rows(
    tokenizer: Tokenizer, records: Iterable[Record], *, template: str | None = None
) -> Iterator[AuditRow]:
    """A row for each record, in order. The worker renders one batch while we tokenize another."""
    if template or "tool_use" not in tokenizer.chat_templates:
        template_source(tokenizer, template)  # say it once, not for every row
    with ThreadPoolExecutor(1) as background:
        pending = None
        for records_now in batched_by_size(
            records, lambda record: len(record.text), _BATCH_CHARACTERS
        ):
            started = _start(tokenizer, records_now, template, background)
            yield from _finish(tokenizer, pending) if pending else ()
            pending = started
        yield from _finish(tokenizer, pending) if pending else ()


def _start(
    tokenizer: Tokenizer,
    records: list[Record],
    template: str | None,
    background: ThreadPoolExecutor,
) -> _Batch:
    bad, good, requests, jobs = [], [], [], []
    for record in records:
        try:
            request = Request(parse_conversation(record.text), template)
            jobs.append(job_for(tokenizer, request))
        except TokvizError as error:
            bad.append(AuditRow(record, str(error)))
        else:
            good.append(record)
            requests.append(request)
    return _Batch(bad, good, requests, background.submit(_lay_out, jobs, good))


def _lay_out(jobs: list[dict[str, Any]], records: list[Record]) -> list[Layout | str]:
    try:
        return pool.lay_out(jobs)
    except pool.RunawayError as error:
        if len(jobs) == 1:
            raise TokvizError(f"The audit ended at line {records[0].line:,}. {error}") from error
    # The limit is for each conversation, so a slow batch is tried again one by one.
    return [_lay_out([job], [record])[0] for job, record in zip(jobs, records, strict=True)]


def _finish(tokenizer: Tokenizer, batch: _Batch) -> list[AuditRow]:
    chats = tokenized(tokenizer, batch.requests, batch.layouts.result())
    return sorted(
        chain(batch.bad, map(_row, batch.records, chats)), key=lambda row: row.record.line
    )


def _row(record: Record, chat: Chat | str) -> AuditRow:
    if isinstance(chat, str):
        return AuditRow(record, chat)
    limit, mask = chat.tokenizer.max_length, chat.assistant_mask
    trained = None if mask is None else sum(mask[:limit])
    return AuditRow(
        record,
        None,
        len(chat.ids),
        trained,
        len(chat.ids) > (limit or len(chat.ids)),
        tuple(chat.findings),
    )
