"""Records from the rows of a dataset. Many are rendered and tokenized at once, for speed."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from tokviz.chat import pool
from tokviz.chat.render import Chat, NoTemplateError, RefusedError, Request, job_for, tokenized
from tokviz.chat.sandbox.layout import Answer, Refusal
from tokviz.chunking import head
from tokviz.core.characters import shared_start
from tokviz.errors import TokvizError
from tokviz.examples.example import Example, published_rows
from tokviz.examples.from_ids import from_ids, is_a_repeat
from tokviz.examples.from_messages import from_messages
from tokviz.examples.from_strings import Strings, from_strings
from tokviz.examples.from_words import Words, from_words
from tokviz.examples.media import COLUMNS, media_in
from tokviz.examples.records import Record
from tokviz.examples.setup import Setup
from tokviz.examples.shapes import shapes, trl
from tokviz.examples.shapes.columns import new_names, renamed, usual_columns
from tokviz.examples.shapes.parts import Part
from tokviz.inputs.conversations import Conversation
from tokviz.inputs.rows import Row, size_of
from tokviz.wording import listing, quote

_ROWS_TO_JUDGE = 200

_Jobs = dict[Record, list[tuple[Request, dict[str, Any]]]]


def with_a_known_shape(setup: Setup, rows: Iterator[Row]) -> tuple[Setup, Iterator[Row]]:
    """Common names of columns are taken. An unknown shape is one error, not one for each row."""
    first, unknown = head(rows, _ROWS_TO_JUDGE, size_of), dict[str, Any]()
    cells = next((row.cells for row in first if row.cells), None)
    columns = setup.columns or usual_columns(
        cells, is_for_embedding=setup.tokenizer.is_for_embedding
    )
    setup = replace(setup, columns=columns)
    for row in first:
        given = renamed(row.cells, columns)
        with suppress(TokvizError):
            cells = shapes.as_cells(given)
            has_all = not isinstance(given, dict) or given.keys() >= columns.keys()
            if has_all and (
                shapes.shape_of(cells) or (isinstance(given, dict) and shapes.shape_of(given))
            ):
                return setup, chain(first, rows)
            unknown |= row.cells if isinstance(row.cells, dict) else cells
    if not first:
        raise TokvizError("The dataset is empty. Give one that has rows.")
    keys = list(map(str, unknown))
    if keys and (lacking := set(map(str.lower, columns.values())) - set(map(str.lower, keys))):
        raise TokvizError(
            f"The dataset has no column {listing(map(quote, sorted(lacking)))}. Choose among "
            f"{listing(map(quote, keys), 12)}."
        )
    if keys:
        raise shapes.unknown_shape(unknown, "The dataset")
    return setup, chain(first, rows)


def from_rows(setup: Setup, numbered: list[tuple[int, Row]]) -> list[Record]:
    jobs: _Jobs = {}
    for number, row in numbered:
        try:
            record = _read(setup, number, row)
            jobs[record] = list(_jobs(setup, record))
        except NoTemplateError:
            raise
        except TokvizError as error:
            jobs[Record(number, row, error)] = []
    tokenizer = setup.tokenizer
    chats = tokenized(
        tokenizer, [request for own in jobs.values() for request, _ in own], _laid_out(jobs)
    )
    published = published_rows(
        tokenizer, [chat.text if isinstance(chat, Chat) else "" for chat in chats], is_whole=False
    )
    strings = [
        part for record in jobs for part in record.parts.values() if isinstance(part, Strings)
    ]
    made: dict[type, Iterator[Any]] = {
        Conversation: zip(chats, published, strict=True),
        Strings: iter(from_strings(setup.with_its_template, strings)),
    }
    return [
        _with_examples(
            setup,
            record,
            [
                next(made[type(part)]) if type(part) in made else None
                for part in record.parts.values()
            ],
        )
        for record in jobs
    ]


def _read(setup: Setup, number: int, row: Row) -> Record:
    if row.error:
        raise row.error
    given = renamed(row.cells, setup.columns)
    cells = shapes.as_cells(given)
    shape = shapes.checked_shape(cells, given, setup.tokenizer)
    parts, media = dict(shape.read(cells)), None
    for name, part in parts.items():
        if isinstance(part, Conversation) and setup.variables:  # a row's own outrank them
            parts[name] = replace(part, variables={**setup.variables, **part.variables})
    if isinstance(first := next(iter(parts.values())), Conversation):
        columns = given | cells if isinstance(given, dict) else cells
        media = media_in(
            columns, first.messages, setup.tokenizer, is_for_trl=not trl.is_converted(shape, cells)
        )
    unused = {
        key: cells[key] for key in cells if key not in shape.keys and not (media and key in COLUMNS)
    }
    names = {} if given is row.cells else new_names(row.cells, setup.columns)
    return Record(
        number,
        row,
        shape=shape.name,
        cells=given,
        parts=parts,
        media=media,
        unused=frozenset(map(str, unused)),
        unread=shapes.rival_columns(unused),
        trl_mismatches=None
        if shape.name in shapes.ENCODER_SHAPES
        else list(trl.mismatches(shape, cells, given, names)),
    )


def _jobs(setup: Setup, record: Record) -> Iterator[tuple[Request, dict[str, Any]]]:
    is_prompt = record.shape == "prompt"
    for part in record.parts.values():
        if isinstance(part, Conversation):
            needs_no_mask = is_prompt or part.prompt_messages or setup.trains_all(record.shape)
            request = Request(part, setup.template, is_prompt, asks_for_a_mask=not needs_no_mask)
            yield request, job_for(setup.tokenizer, request) | {"is_a_row": True}


def _laid_out(by_record: _Jobs) -> list[Answer]:
    jobs = [job for own in by_record.values() for _, job in own]
    try:
        return pool.lay_out(jobs) if jobs else []
    except TokvizError as error:
        if len(by_record) > 1:  # find the rows at fault
            return [
                answer for record, own in by_record.items() for answer in _laid_out({record: own})
            ]
        if isinstance(error, pool.RunawayError):  # each further row might take as long
            raise TokvizError(
                f"The audit ended at {next(iter(by_record)).source.where}. {error}"
            ) from error
        return [Refusal(error.problem, error.fix)] * len(jobs)


def _with_examples(setup: Setup, record: Record, made: list[Any]) -> Record:
    """`made` has, for each part, what was made of it together with those of other rows."""
    try:
        for (name, part), ready in zip(record.parts.items(), made, strict=True):
            record.examples += _examples(setup, record, name, part, ready)
    except TokvizError as error:
        return Record(record.number, record.source, error)
    if record.shape == "preference":
        record.examples = _as_a_pair(*record.examples)
    return record


def _examples(setup: Setup, record: Record, name: str, part: Part, ready: Any) -> list[Example]:
    trains_all = setup.trains_all(record.shape)
    if isinstance(part, Conversation):
        chat, other_ids = ready
        if isinstance(chat, Refusal):
            raise RefusedError(*chat)
        facts = {
            "name": name,
            "media": record.media,
            "other_ids": other_ids,
            "is_prompt": record.shape == "prompt",
        }
        return [
            from_messages(
                chat,
                trains_all=trains_all,
                is_an_answer=record.shape in shapes.WITH_ANSWERS,
                **facts,
            )
        ]
    if isinstance(part, Strings):
        trained = np.ones_like(ready.trained) if trains_all else ready.trained
        return [replace(ready, name=name, trained=trained) if name or trains_all else ready]
    if isinstance(part, Words):
        return [from_words(setup.tokenizer, part, name)]
    rows = from_ids(setup.with_its_template, part, is_batched=False)
    rows = [row for row in rows if not is_a_repeat(row, rows[0])]
    return list(rows) if rows[1:] else [replace(rows[0], name="")]


def _as_a_pair(*answers: Example) -> list[Example]:
    """DPO takes the shorter of the prompt's two shared prefixes, for both answers."""
    masks = [
        answer.trained for answer in answers if answer.trained is not None and answer.trained.any()
    ]
    if len(masks) == len(answers):
        start = min(mask.argmax() for mask in masks)
        for mask in masks:
            mask[start : mask.argmax()] = True
    shared = shared_start(*(np.array(answer.ids) for answer in answers))
    return [replace(answer, shared_prompt=shared) for answer in answers]
