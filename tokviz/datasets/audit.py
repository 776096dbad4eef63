"""The audit of a dataset of conversations, streamed."""

from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from tokviz.chat import pool
from tokviz.chat.render import Chat, Request, job_for, template_source, tokenized
from tokviz.chat.rules import RULES as CHAT_RULES
from tokviz.chat.sandbox.layout import Answer, Refusal
from tokviz.chunking import chunks
from tokviz.core.tokenizer import Tokenizer
from tokviz.datasets.rules import RULES
from tokviz.errors import TokvizError
from tokviz.findings import Finding
from tokviz.inputs.conversations import parse_conversation
from tokviz.inputs.json_records import Record

_BATCH_CHARACTERS = 60_000


class AuditRow(NamedTuple):
    number: int
    """Counted from 1. The record has the line in the file."""
    record: Record
    error: str | None = None
    tokens: int = 0
    trained: int | None = None
    """Within the maximum length. None if the mask cannot be determined."""
    is_cut_off: bool = False
    findings: tuple[Finding, ...] = ()
    engines_disagree: bool = False


@dataclass
class Audit:
    """Running totals, whose size does not grow with the number of rows."""

    conversations: int = 0
    bad_lines: int = 0
    cut_off: int = 0
    untrained: int = 0
    mask_unavailable: int = 0
    lengths: Counter[int] = field(default_factory=Counter)
    counts: Counter[tuple[str, str]] = field(default_factory=Counter)
    """How many conversations have each level and code."""
    disagreements: int = 0
    """How many conversations get other IDs from the published tokenizer.json."""
    first_disagreement: AuditRow | None = None

    @property
    def findings(self) -> list[Finding]:
        """Those about the dataset as a whole. Each row has its own."""
        return RULES.run(self)

    def add(self, row: AuditRow) -> None:
        if row.error:
            self.bad_lines += 1
            return
        self.conversations += 1
        self.cut_off += row.is_cut_off
        self.untrained += row.trained == 0
        self.mask_unavailable += row.trained is None
        self.lengths[row.tokens] += 1
        self.counts.update({(finding.level, finding.code) for finding in row.findings})
        if row.engines_disagree:
            self.disagreements += 1
            self.first_disagreement = self.first_disagreement or row
            self.counts["note", "engines-disagree"] += 1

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
        return faults > 0 or any(level == "warning" for level, _ in self.counts)


_Numbered = tuple[int, Record]


class _Batch(NamedTuple):
    bad: list[AuditRow]
    good: list[_Numbered]
    requests: list[Request]
    answers: Future[list[Answer]]


def audit_rows(
    tokenizer: Tokenizer, records: Iterable[Record], *, template: str | None = None
) -> Iterator[AuditRow]:
    """A row for each record, in order. The worker renders one batch while we tokenize another."""
    if template or "tool_use" not in tokenizer.chat_templates:
        template_source(tokenizer, template)  # say it once, not for every row
    with ThreadPoolExecutor(1) as background:
        pending = None
        for chunk in chunks(
            enumerate(records, 1), lambda each: len(each[1].text), _BATCH_CHARACTERS
        ):
            started = _start(tokenizer, chunk, template, background)
            if pending:
                yield from _finish(tokenizer, pending)
            pending = started
        if pending:
            yield from _finish(tokenizer, pending)


def _start(
    tokenizer: Tokenizer,
    chunk: list[_Numbered],
    template: str | None,
    background: ThreadPoolExecutor,
) -> _Batch:
    bad, good, requests, jobs = [], [], [], []
    for number, record in chunk:
        try:
            if record.error:
                raise TokvizError(record.error)
            request = Request(parse_conversation(record.text), template)
            jobs.append(job_for(tokenizer, request))
        except TokvizError as error:
            bad.append(AuditRow(number, record, str(error)))
        else:
            good.append((number, record))
            requests.append(request)
    lines = [record.line for _, record in good]
    return _Batch(bad, good, requests, background.submit(copy_context().run, _lay_out, jobs, lines))


def _lay_out(jobs: list[dict[str, Any]], lines: list[int]) -> list[Answer]:
    try:
        return pool.lay_out(jobs)
    except pool.RunawayError as error:
        if len(jobs) == 1:
            raise TokvizError(f"The audit ended at line {lines[0]:,}. {error}") from error
    # The limit is for each conversation, so a slow batch is tried again one by one.
    return [_lay_out([job], [line])[0] for job, line in zip(jobs, lines, strict=True)]


def _finish(tokenizer: Tokenizer, batch: _Batch) -> list[AuditRow]:
    chats = tokenized(tokenizer, batch.requests, batch.answers.result())
    disagreeing = _disagreeing(tokenizer, [chat for chat in chats if isinstance(chat, Chat)])
    rows = [
        _row(number, record, chat, chat in disagreeing)
        for (number, record), chat in zip(batch.good, chats, strict=True)
    ]
    return sorted(batch.bad + rows, key=lambda row: row.number)


def _disagreeing(tokenizer: Tokenizer, chats: list[Chat]) -> set[Chat]:
    """Those for which the published tokenizer.json gives other IDs."""
    if tokenizer.published is None:
        return set()
    others = tokenizer.published.tokenizer.backend.encode([chat.text for chat in chats])
    return {chat for chat, ids in zip(chats, others, strict=True) if ids != chat.ids}


def _row(number: int, record: Record, chat: Chat | Refusal, engines_disagree: bool) -> AuditRow:
    if isinstance(chat, Refusal):
        return AuditRow(number, record, chat.message)
    mask = chat.assistant_mask
    findings = CHAT_RULES.run(chat, without=[rule.code for rule in RULES.rules])
    return AuditRow(
        number,
        record,
        tokens=len(chat.ids),
        trained=None if mask is None else sum(mask[: chat.tokenizer.max_length]),
        is_cut_off=chat.is_too_long,
        findings=tuple(replace(each, place=replace(each.place, row=number)) for each in findings),
        engines_disagree=engines_disagree,
    )
