"""Each step from a row's texts to what the model reads, with its two sides compared."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from tokviz.checks.trainer.rows import TrainerRow, kept_ids
from tokviz.checks.trainer.served import START, served_ids
from tokviz.core import rules as text_rules
from tokviz.core.kinds import IGNORED_ID
from tokviz.core.tokenizer import Tokenizer
from tokviz.examples.from_ids import FromIds
from tokviz.examples.labels import Task
from tokviz.examples.records import Record
from tokviz.examples.rules import content, labels, masks, records, rendering
from tokviz.examples.rules.rendering import OPEN_REASONING
from tokviz.findings import Fault, Faults, Finding, Outcomes, Place, RuleSet, run
from tokviz.inputs.rows import Row, plain
from tokviz.models import diff_rules
from tokviz.wording import plural, quote

RULES = RuleSet(
    "row",
    "A trainer",
    "These come from `check_trainer` and `TrainerCheck`, with those for examples and for a model.",
)

TOKENIZE_AGAIN = (
    "Tokenize the texts again, with the trainer's tokenizer. If a dataset's map made the IDs, it "
    "may have taken stale ones from its cache: pass load_from_cache_file=False."
)
_STRETCH = 8  # letters
_OF_MESSAGES = [*rendering.RULES, *content.RULES, text_rules.special_token_in_text]
_OF_ANSWERS = [records.pair_prompts_differ, records.prompt_repeated, records.answer_is_no_reply]


@RULES.rule(
    "row-changed",
    scope="batch",
    headline="The model does not get what the dataset holds",
    cause="A row's IDs are not those of its text, as when they are another tokenizer's or come "
    "from a stale cache. Or the collator replaces the row's labels, or hides its tokens.",
    fix="Tokenize the texts again, or change the collator, as the finding says.",
)
def row_changed(row: TrainerRow, item: Any) -> Faults:
    if row.source and row.examples and not (row.agrees_with_its_source or row.cut):
        yield from _from_texts_to_ids(row, row.source)
    if (given := row.given_ids) and row.examples and row.examples[0].task == Task.NEXT_TOKEN:
        yield from _from_ids_to_batch(row.examples[0], given, plain(item.get("labels")))


def _stretches(text: str) -> set[str]:
    letters = "".join(filter(str.isalnum, text.casefold()))
    return {letters[at : at + _STRETCH] for at in range(len(letters) - _STRETCH + 1)}


def _from_texts_to_ids(row: TrainerRow, source: Record) -> Faults:
    """Code of the user's own may add to a text and clean it, so only the most of it must arrive."""
    backend, example = row.tokenizer.backend, row.examples[0]
    texts = [turn.text for made in source.examples[:1] for turn in made.turns if turn.text]
    given = set[str]().union(*(_stretches(backend.decode(ids)) for ids in backend.encode(texts)))
    ids = row.given_ids or example.tokens.ids
    read = backend.decode(
        [token for token in ids if token not in row.tokenizer.special_ids and backend.piece(token)]
    )
    if 2 * len(given & (found := _stretches(read))) < min(len(given), len(found)):
        problem = f"The row has the text {quote(texts[0], 60)}, but its IDs read {quote(read, 60)}."
        yield Fault(problem, Place("input_ids", key="input_ids"), TOKENIZE_AGAIN)


def _from_ids_to_batch(example: FromIds, given: list[int], given_labels: Any) -> Faults:
    start, ids = example.unpadded.start, kept_ids(example)
    if ids != given[: len(ids)] or example.trained is None:
        return
    if (
        is_hidden := example.padding[start : start + len(ids)]
    ).any() and example.sample.attention_mask:
        position = start + int(is_hidden.argmax())
        piece = quote(example.tokenizer.piece(example.ids[position]))
        problem = f"The attention_mask hides the row's own {piece}, which the model sees in use."
        fix = "Make the mask from the row's length, and not by comparing with the pad ID."
        yield Fault(problem, example.place_at(position), fix)
    elif isinstance(given_labels, list) and len(given_labels) == len(given):
        was_masked = np.equal(given_labels[: len(ids)], IGNORED_ID)
        is_new = (was_masked & example.trained[start : start + len(ids)])[1:]
        if is_new.any():
            problem = (
                f"The row's labels mask {plural(int(is_new.sum()), 'token')} that the batch trains "
                "on: the collator has replaced them."
            )
            fix = "Use a collator that keeps labels, such as DataCollatorForSeq2Seq."
            yield Fault(problem, example.place_at(start + 1 + int(is_new.argmax())), fix)


@RULES.also(
    text_rules.truncated,
    level="note",
    cause="A row fills the maximum length, or is shorter in the batch than its text. This is a "
    "warning if it holds for nearly every input of a model that could read more.",
)
def truncated(cut: list[FromIds]) -> Faults:
    for example in cut[:1]:
        problem = f"It is truncated at {plural(len(example.unpadded), 'token')}."
        yield Fault(problem, example.place_at(example.unpadded[-1]), "Raise max_length.")


@RULES.also(
    labels.labels_unaligned,
    headline="The model cannot use the labels",
    cause="An evaluation set has no labels. Or a label is negative, as in a test set whose labels "
    "are hidden, or too large for the head.",
    fix="Use rows that have labels, and give the model a `num_labels` that holds them all.",
)
def labels_unaligned(row: TrainerRow) -> Faults:
    if row.lacks_labels:
        problem = "It has no labels, so evaluation gives no loss and no metric."
        fix = "Prepare it in the same way as the training set."
        yield Fault(problem, Place("the labels", key="labels"), fix)
    count = row.run.classes or 0
    for example in (example for example in row.examples if count and example.task == Task.CLASSES):
        given = {*(example.sample.labels or ()), example.sample.label} - {None, IGNORED_ID}
        if wrong := [label for label in given if label not in range(count)]:
            problem = f"It has the label {wrong[0]}, and the model's go from 0 to {count - 1}."
            yield Fault(problem, Place("the labels", key="labels"))


@RULES.also(
    diff_rules.prompts_differ,
    scope="batch",
    only_if=lambda row: (
        row.tokenizer.chat_templates and any(own.task == Task.NEXT_TOKEN for own in row.examples)
    ),
    headline="The model will be served other IDs than it is trained on",
    note_if="the row is not in the template's format at all, as in continued pre-training",
    cause="A row does not begin, or does not lead up to its reply, with the IDs that "
    "`apply_chat_template` gives for generation.",
    fix="Give the trainer messages, so that it applies the tokenizer's own template. If a `map` "
    "made the rows, it may have taken stale ones from its cache: pass "
    "`load_from_cache_file=False`.",
)
def prompts_differ(examples: list[FromIds], tokenizer: Tokenizer) -> Faults:
    example, place = examples[0], Place(key="chat_template")
    if not (example.dialogues or example.blocks):
        fix = "If the model is to chat, give the trainer messages."
        yield Fault("It has none of the template's markers.", place, fix, True)
    decode = tokenizer.backend.decode
    for dialogue in example.dialogues.values():
        if departure := served_ids(tokenizer).departure(example, dialogue):
            where, *sides = departure
            ours, theirs = (f"{quote(decode(ids), 60)} {ids}" for ids in sides)
            is_open = OPEN_REASONING.search(decode(departure.served))
            fix = "Give each reply its reasoning, as generation starts inside that block."
            problem = f"{where}, training has {ours}, and generation has {theirs}."
            if where == START:
                problem += " If the row's start was truncated, raise the maximum length."
            yield Fault(problem, place, fix if is_open else "")


def outcomes_of(row: TrainerRow) -> Outcomes:
    """A fault of an earlier step explains what follows from it, which is then left out."""
    outcomes = run(RULES, row)
    if not row.examples and row.source:
        outcomes += run([records.bad_row], row.source) + _all(
            own.outcomes for own in row.source.examples
        )
    elif all(finding.place.key != "input_ids" for finding in outcomes.findings):
        outcomes += _of_the_examples(row)
    else:
        outcomes = outcomes.without([prompts_differ.code])
    has_replies = any(found.replies for own in row.examples for found in own.dialogues.values())
    if not has_replies and any(
        found.code == content.foreign_marker.code for found in outcomes.findings
    ):
        outcomes = outcomes.without([rule.code for rule in (prompts_differ, *masks.RULES)])
    is_explained = any(
        found.level == "warning" and found.fix == _RAISE for found in outcomes.findings
    )
    outcomes.findings = [
        found for found in outcomes.findings if not (is_explained and found.code == truncated.code)
    ]
    return outcomes.within(row.where, row=None if row.index is None else row.index + 1)


def _all(parts: Iterator[Outcomes]) -> Outcomes:
    return sum(parts, Outcomes())


def _of_the_examples(row: TrainerRow) -> Outcomes:
    def in_its_part(example: FromIds) -> Outcomes:
        own = example.outcomes.changed(lambda found: _if_cut(row, example, found))
        if example.second_stop and "prompt_input_ids" in (row.item or ()):
            own = own.changed(_if_by_an_old_trl)
        return own.within(example.name.partition("[")[0]) if row.examples[1:] else own

    outcomes = _all(map(in_its_part, row.examples))
    if row.examples[0].name == "chosen":
        answers = [replace(answer, ids=kept_ids(answer)) for answer in row.examples]
        pair = Record(0, Row(None, 0), shape="preference", examples=[*answers])
        same = run([records.chosen_is_rejected], pair)
        is_by_truncation = row.source and not run([records.chosen_is_rejected], row.source).findings
        outcomes += (
            same.changed(lambda found: _if_cut(row, row.examples[0], found))
            if is_by_truncation
            else same
        )
    if not (row.source and row.agrees_with_its_source):
        return outcomes
    # The messages tell more than the IDs do: what the template has lost, and who wrote a marker.
    told = _all(run(_OF_MESSAGES, own) for own in row.source.examples if own.rendering)
    told += run(_OF_ANSWERS, row.source)
    told.findings = [finding for finding in told.findings if finding.level == "warning"]
    has_markers = any(
        found.code == text_rules.special_token_in_text.code for found in told.findings
    )
    misread = [rule.code for rule in masks.RULES] if has_markers else []
    return told + outcomes.without([*told.checked, *misread])


_RAISE = "Raise max_length, or remove the rows that are too long."


def _if_cut(row: TrainerRow, example: FromIds, finding: Finding) -> Finding:
    """Truncation is the cause of what is missing at a row's end."""
    if not any(example is cut for cut in row.cut):
        return finding
    is_at_the_end = finding.span == example.span_of(example.unpadded[-1])
    is_lost = finding.code in (masks.nothing_trained.code, records.chosen_is_rejected.code) or (
        finding.code == masks.stop_token_not_trained.code and is_at_the_end
    )
    problem = f"It is truncated at {plural(len(example.unpadded), 'token')}. {finding.problem}"
    return replace(finding, problem=problem, fix=_RAISE) if is_lost else finding


def _if_by_an_old_trl(finding: Finding) -> Finding:
    if finding.code != text_rules.double_eos.code:
        return finding
    fix = "Before its version 1, TRL adds that to every answer. Upgrade it, if you can."
    return replace(finding, level="note", fix=fix)
