"""The rules for a row of a batch."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from tokviz.chat import stops
from tokviz.core.characters import Flags, Ints
from tokviz.core.rules import fault_on_token
from tokviz.examples.dialogues import Dialogue
from tokviz.examples.labels import Task, Use, shift_of
from tokviz.examples.rules import content as content_rules
from tokviz.examples.rules import rendering as chat_rules
from tokviz.findings import Fault, NotChecked, Place, RuleSet
from tokviz.wording import plural, quote

if TYPE_CHECKING:
    from tokviz.examples.from_ids import BatchRow

RULES: RuleSet["BatchRow"] = RuleSet(
    "Batches",
    "These come from the Detokenize page, `check_batch` and `tokviz decode`, with those for IDs.",
)

_NEAR = 3  # tokens. A template may write a newline or two after the stop token.


def _rests_on_a_guess(row: "BatchRow") -> bool:
    """Whether the labels look like a causal model's, and we only guessed that it is none."""
    tokenizer, labels = row.tokenizer, row.sample.labels
    if tokenizer.declared_kind or tokenizer.is_causal or labels is None:
        return False
    return row.task == Task.NEXT_TOKEN or labels == row.ids or bool(shift_of(row.sample))


def _check_the_kind(row: "BatchRow") -> None:
    if _rests_on_a_guess(row):
        raise NotChecked(
            "The labels as a causal model's: no config.json says that this is one. Load the "
            "tokenizer from a folder that has that file."
        )


def _may_be_generated(row: "BatchRow") -> bool:
    """Whether the model learns to write this row."""
    is_continued = row.task == Task.NEXT_TOKEN and row.tokenizer.is_causal
    return row.task == Task.TARGET or is_continued or _rests_on_a_guess(row)


def _has_labels(row: "BatchRow") -> bool:
    return row.task not in (Task.NONE, Task.SOURCE, Task.CLASSES) or _rests_on_a_guess(row)


def _check_is_read(row: "BatchRow", column: str) -> None:
    if column in row.sample.unread:
        raise NotChecked(f"The {column}: it has another shape than the IDs.", ran_in_part=True)


def _first(row: "BatchRow", flags: Flags, message: str) -> Iterator[Fault]:
    if flags.any():
        yield fault_on_token(row.tokens, int(flags.argmax()), message)


@RULES.reuse(
    content_rules.nothing_trained,
    # A short row of a masked language model may have had no token masked, by chance.
    only_if=lambda row: (
        _may_be_generated(row)
        or (row.sample.labels and row.task in (Task.CLASSES, Task.NEXT_TOKEN))
    ),
    cause="Every label is -100, so the loss is NaN or 0, or a conversation has no reply.",
    fix="Check the mask. A marker for the reply must end on a token boundary, and the reply must "
    "start within the maximum length.",
)
def nothing_trained(row: "BatchRow") -> Iterator[Fault]:
    _check_the_kind(row)
    if row.is_block:  # a block may lie wholly in a prompt
        return
    if not row.has_label.any():
        fix = (
            "Check that the reply's marker matches these tokens, and that truncation has not cut "
            "the reply off."
            if _may_be_generated(row)
            else "Check how the labels are made: each word's first piece needs its tag."
        )
        message = (
            "Every label is -100, so this row teaches nothing, and a batch of such rows has a NaN "
            f"loss. {fix}"
        )
        yield Fault(message, "the labels", Place(key="labels"))
    elif unanswered := [each for each in row.dialogues.values() if not each.replies]:
        header = quote(min(unanswered[0].markers.replies, key=len))
        message = (
            f"This conversation has no {header}, so no reply is trained. Raise the maximum length "
            "if the row was cut, or else name the replies' role assistant."
        )
        yield fault_on_token(row.tokens, unanswered[0].known.stop - 1, message)


@RULES.rule(
    "labels-shifted",
    only_if=lambda row: row.sample.labels and (row.tokenizer.is_causal or _rests_on_a_guess(row)),
    headline="The labels are shifted twice",
    cause="The labels are the inputs moved along. A causal model shifts them again by itself.",
    fix="Give a copy of `input_ids` as the labels.",
)
def labels_shifted(row: "BatchRow") -> Iterator[Fault]:
    _check_the_kind(row)
    if row.task == Task.SHIFTED and (shift := shift_of(row.sample)):
        side = "after" if shift > 0 else "before"
        message = (
            f"Each label is the ID {plural(abs(shift), 'place')} {side} its own. A transformers "
            "model shifts labels itself, so it learns the wrong token. Use labels = input_ids, "
            "with -100 where there is no loss. If your loss wants them shifted, pass shifted=True."
        )
        yield from _first(row, row.has_label, message)


@RULES.rule(
    "labels-unaligned",
    scope="batch",
    only_if=_has_labels,
    headline="The labels do not fit the inputs",
    cause="The labels have another shape than `input_ids`, or other IDs, and the model is not an "
    "encoder-decoder.",
    fix="Pad, truncate and mask the labels together with `input_ids`.",
)
def labels_unaligned(row: "BatchRow") -> Iterator[Fault]:
    if row.task != Task.UNALIGNED:
        return
    if row.sample.labels is None:
        message = (
            f"The labels have another shape than this row of {plural(len(row.ids), 'ID')}, so they "
            "cannot be lined up with it. Pad and truncate both together."
        )
        yield Fault(message, "the labels", Place(key="labels"))
    elif row.uses is not None:
        message = (
            "This label is not its own token's ID. A causal model needs a copy of input_ids, with "
            "-100 where there is no loss."
        )
        yield from _first(row, row.uses == Use.OTHER_LABEL, message)


@RULES.rule(
    "padding-trained",
    only_if=lambda row: row.task == Task.TARGET or (row.sample.labels and row.task != Task.SOURCE),
    headline="Padding is trained on",
    cause="Padding has labels other than -100.",
    fix="Set the labels to -100 wherever `attention_mask` is 0.",
)
def padding_trained(row: "BatchRow") -> Iterator[Fault]:
    if row.sample.attention_mask is None and row.tokenizer.padding_id is None:
        raise NotChecked(
            "Whether padding is trained: there is no attention_mask, and no pad token."
        )
    trained = row.padding & row.has_label
    message = (
        f"The loss counts {plural(int(trained.sum()), 'padding token')}, which hides how well the "
        "rest is learnt. Set their labels to -100."
    )
    yield from _first(row, trained, message)
    _check_is_read(row, "attention_mask")


@RULES.rule(
    "inner-bos",
    headline="A start token is inside a row",
    cause="A BOS token is where no document begins, as when parts are tokenized one by one.",
    fix="Tokenize the later parts with `add_special_tokens=False`.",
)
def inner_bos(row: "BatchRow") -> Iterator[Fault]:
    tokenizer, ids = row.tokenizer, row.original.tokens.id_array
    bos, eos = (tokenizer.role_ids.get(role) for role in ("bos_token", "eos_token"))
    if bos in (None, eos, tokenizer.padding_id) or not len(ids):
        return
    token = tokenizer.roles["bos_token"]
    begins_turns = any(token in template for template in tokenizer.chat_templates.values())
    if begins_turns and bos not in tokenizer.prefix_ids:
        return
    may_precede = (ids == bos) | (ids == eos) | row.padding | (ids < 0)
    is_inner = (ids == bos) & ~np.append(True, may_precede[:-1])
    is_inner[[each.start for each in row.documents]] = False
    # A conversation may begin with one, after the white space that ends the one before.
    for reply in (each for found in row.dialogues.values() for each in found.replies):
        is_inner[reply.end : reply.end + _NEAR] &= not row.is_block
    message = (
        f"{quote(token)} is in the middle of the text, where it never is at inference. "
        "Tokenize the later parts with add_special_tokens=False."
    )
    yield from _first(row, is_inner, message)


@RULES.reuse(
    chat_rules.stop_token_not_trained,
    scope="row",
    only_if=_may_be_generated,
    cause="A reply, a row or a packed document has no stop token with a label. Blocks that are cut "
    "from a stream need none at their end.",
    fix="End the text with the stop token, and give it a label. If it is also the pad token, mask "
    "the labels by `attention_mask`.",
)
def stop_token_not_trained(row: "BatchRow") -> Iterator[Fault]:
    _check_the_kind(row)
    for document in row.documents:
        if document in row.dialogues:
            yield from _in_replies(row, row.dialogues[document])
        elif fault := _in_text(row, document):
            yield fault
            return
    _check_is_read(row, "position_ids")


def _masked_stop(row: "BatchRow", position: int) -> Fault:
    stop, fix = row.ids[position], "Give it a label."
    if stop == row.tokenizer.padding_id:
        fix = "It also pads. To keep its label, mask by attention_mask and not by the pad ID."
    token = quote(row.tokenizer.piece(stop))
    message = f"The {token} after the trained text has the label -100. {fix}"
    return fault_on_token(row.tokens, position, message)


def _in_replies(row: "BatchRow", dialogue: Dialogue) -> Iterator[Fault]:
    for reply in dialogue.replies:
        is_last = reply.end == dialogue.known.stop
        if not row.has_label[reply.start : reply.end].any() or (is_last and row.is_block):
            continue
        if reply.has_stop:
            yield from [] if row.has_label[reply.end] else [_masked_stop(row, reply.end)]
            continue
        endings = [*stops.template_ending(row.tokenizer)[:1], *sorted(dialogue.markers.endings)]
        ending = endings[-1 if dialogue.markers.guessed_format else 0] if endings else None
        name = "a stop token" if ending is None else quote(row.tokenizer.piece(ending))
        fix = (
            "Raise the maximum length if the row was cut here, or else append it with a label."
            if is_last
            else "Write it after each reply, with a label."
        )
        if ending is not None and row.tokenizer.piece(ending) in dialogue.markers.questions:
            fix = (
                "Append it with a label, as TRL's assistant_only_loss=True does for this template."
            )
        yield fault_on_token(row.tokens, reply.end - 1, f"This reply ends without {name}. {fix}")


def _in_text(row: "BatchRow", document: range) -> Fault | None:
    start, end = document.start, document.stop
    ids, has_label = row.tokens.id_array[start:end], row.has_label[start:end]
    if not has_label.any():  # nothing-trained says so
        return None
    follows_a_label = np.append(False, has_label[:-1])
    candidates = set(ids[has_label | follows_a_label].tolist())
    is_stop = np.isin(ids, [each for each in candidates if stops.is_stop(row.tokenizer, each)])
    trained_stops = is_stop & has_label
    is_after_a_stop = np.convolve(trained_stops, np.ones(_NEAR + 1))[: len(ids)] > 0
    is_masked = is_stop & follows_a_label & ~has_label & ~is_after_a_stop
    if is_masked.any():
        return _masked_stop(row, start + int(is_masked.argmax()))
    if trained_stops.any() or 0 < row.block_size <= len(document):
        return None
    return _no_stop_token(row, start + np.flatnonzero(has_label))


def _no_stop_token(row: "BatchRow", trained: Ints) -> Fault:
    tokenizer = row.tokenizer
    last = row.tokens.id_array[trained[-_NEAR:]].tolist()
    last = [each for each in last if tokenizer.token_bytes([each])[0].strip()][-1:]
    if last and last[0] in tokenizer.special_ids - set(tokenizer.role_ids.values()):
        raise NotChecked(
            f"Whether generation stops on {quote(tokenizer.piece(last[0]))}: the trained text "
            "ends with it, and no template or config names it."
        )
    stop = [*stops.template_ending(tokenizer), tokenizer.role_ids.get("eos_token")][0]
    if stop is None:
        raise NotChecked("Whether a stop token is trained: the tokenizer has no EOS token.")
    message = (
        f"The trained text ends here, with no stop token. Append {quote(tokenizer.piece(stop))} "
        "with a label, and check that truncation leaves it in."
    )
    return fault_on_token(row.tokens, int(trained[-1]), message)


@RULES.rule(
    "right-padded",
    scope="batch",
    only_if=lambda row: (
        row.task == Task.NONE and row.tokenizer.is_causal and row.sample.attention_mask
    ),
    level="note",
    headline="The batch is padded on the right",
    cause="A causal model's batch has padding at the end of a row, and no labels.",
    fix='To generate, set `padding_side="left"`. For training, it is right as it is.',
)
def right_padded(row: "BatchRow") -> Iterator[Fault]:
    mask = row.sample.attention_mask
    if mask and mask[0] and not mask[-1]:
        message = (
            "That is right for training. To generate from this batch, set padding_side to left, "
            "or the model continues from the padding."
        )
        yield from _first(row, row.padding, message)
