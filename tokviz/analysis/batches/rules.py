"""The rules for a row of a batch."""

from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from tokviz.analysis.batches.labels import Task, Use, shift_of
from tokviz.core.characters import Flags
from tokviz.core.rules import fault_on_token
from tokviz.findings import Fault, Place, RuleSet
from tokviz.wording import plural, quote

if TYPE_CHECKING:
    from tokviz.analysis.batches.check import BatchRow

RULES: RuleSet["BatchRow"] = RuleSet(
    "Batches",
    "These come from the Detokenize page, `check_batch` and `tokviz decode`, with those for IDs.",
)

_SHORTEST_PADDING = 2
_NEAR = 3  # tokens. A template may write a newline or two after the stop token.


def _is_generated(row: "BatchRow") -> bool:
    """Whether the model learns to write this row."""
    return row.task == Task.TARGET or (row.task == Task.NEXT_TOKEN and row.tokenizer.is_causal)


def _has_label(row: "BatchRow") -> Flags:
    return np.zeros(len(row.ids), bool) if row.uses is None else row.uses <= Use.OTHER_LABEL


def _first(row: "BatchRow", flags: Flags, message: str) -> Iterator[Fault]:
    if flags.any():
        yield fault_on_token(row.tokens, int(flags.argmax()), message)


@RULES.rule(
    "nothing-trained",
    headline="Nothing is trained",
    cause="Every label is -100, so the loss is NaN or 0.",
    fix="Check the mask. A marker for the reply must end on a token boundary, and the reply must "
    "start within the maximum length.",
)
def nothing_trained(row: "BatchRow") -> Iterator[Fault]:
    # An encoder's short row may have had no token masked, by chance.
    if _is_generated(row) and not _has_label(row).any():
        message = (
            "Every label is -100, so this row teaches nothing, and a batch of such rows has a NaN "
            "loss. Check that the reply's marker matches these tokens, and that truncation has not "
            "cut the reply off."
        )
        yield Fault(message, "the labels", Place(key="labels"))


@RULES.rule(
    "labels-shifted",
    headline="The labels are shifted twice",
    cause="The labels are the inputs moved along. A causal model shifts them again by itself.",
    fix="Give a copy of `input_ids` as the labels.",
)
def labels_shifted(row: "BatchRow") -> Iterator[Fault]:
    if row.task == Task.SHIFTED and (shift := shift_of(row.sample)):
        side = "after" if shift > 0 else "before"
        message = (
            f"Each label is the ID {plural(abs(shift), 'place')} {side} its own. A transformers "
            "model shifts labels itself, so it learns the wrong token. Use labels = input_ids, "
            "with -100 where there is no loss."
        )
        yield from _first(row, _has_label(row), message)


@RULES.rule(
    "labels-unaligned",
    headline="The labels do not fit the inputs",
    cause="The labels have another shape than `input_ids`, or other IDs, and the tokenizer is not "
    "an encoder-decoder's.",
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


def _padding(row: "BatchRow") -> Flags:
    if row.sample.attention_mask is not None:
        return ~np.array(row.sample.attention_mask, bool)
    tokenizer = row.tokenizer
    is_pad: Flags = row.tokens.id_array == tokenizer.padding_id
    if tokenizer.padding_id != tokenizer.role_ids.get("eos_token"):
        return is_pad
    # Where the EOS pads, only a run of it at either end of the row is padding.
    leading, trailing = (np.logical_and.accumulate(each) for each in (is_pad, is_pad[::-1]))
    after_the_eos = np.append(False, trailing[::-1][:-1]) if len(is_pad) else trailing
    runs = [run for run in (leading, after_the_eos) if run.sum() >= _SHORTEST_PADDING]
    padding: Flags = np.logical_or.reduce([np.zeros_like(is_pad), *runs])
    return padding


@RULES.rule(
    "padding-trained",
    headline="Padding is trained on",
    cause="Padding has labels other than -100.",
    fix="Set the labels to -100 wherever `attention_mask` is 0.",
)
def padding_trained(row: "BatchRow") -> Iterator[Fault]:
    trained = _padding(row) & _has_label(row)
    message = (
        f"The loss counts {plural(int(trained.sum()), 'padding token')}, which hides how well the "
        "rest is learnt. Set their labels to -100."
    )
    return _first(row, trained, message)


def _document_starts(row: "BatchRow") -> list[int]:
    """Packing puts several documents in a row, and their positions each start at 0."""
    positions = np.array(row.sample.position_ids or [], np.int64)
    return sorted({0, *np.flatnonzero(positions == 0).tolist()})


@RULES.rule(
    "inner-bos",
    headline="A start token stands inside a row",
    cause="A BOS token stands where no document begins, as when parts are tokenized one by one.",
    fix="Tokenize the later parts with `add_special_tokens=False`.",
)
def inner_bos(row: "BatchRow") -> Iterator[Fault]:
    tokenizer, ids = row.tokenizer, row.tokens.id_array
    bos, eos = (tokenizer.role_ids.get(role) for role in ("bos_token", "eos_token"))
    if bos in (None, eos, tokenizer.padding_id) or not len(ids):
        return
    token = tokenizer.roles["bos_token"]
    begins_turns = any(token in template for template in tokenizer.chat_templates.values())
    if begins_turns and bos not in tokenizer.prefix_ids:
        return
    may_precede = (ids == bos) | (ids == eos) | _padding(row) | (ids < 0)
    is_inner = (ids == bos) & ~np.append(True, may_precede[:-1])
    is_inner[_document_starts(row)] = False
    message = (
        f"{quote(token)} stands in the middle of the text, where it never is at inference. "
        "Tokenize the later parts with add_special_tokens=False."
    )
    yield from _first(row, is_inner, message)


@RULES.rule(
    "stop-token-not-trained",
    headline="The model will not learn to stop",
    cause="A row or a packed document has no stop token with a label, or the EOS token after a "
    "reply has the label -100.",
    fix="End the text with the EOS token, and give it a label. If it is also the pad token, mask "
    "the labels by `attention_mask`.",
)
def stop_token_not_trained(row: "BatchRow") -> Iterator[Fault]:
    tokenizer, ids = row.tokenizer, row.tokens.id_array
    eos = tokenizer.role_ids.get("eos_token")
    if not _is_generated(row) or eos is None or not len(ids):
        return
    token, has_label = quote(tokenizer.roles["eos_token"]), _has_label(row)
    others = {tokenizer.role_ids.get(role) for role in ("bos_token", "pad_token", "unk_token")}
    stops = has_label & np.isin(ids, list(tokenizer.special_ids - others | {eos}))
    is_after_a_stop = np.convolve(stops, np.ones(_NEAR + 1))[: len(ids)] > 0
    is_masked_eos = (ids == eos) & (row.uses == Use.NOT_TRAINED) & ~is_after_a_stop
    if eos == tokenizer.role_ids.get("pad_token", eos):
        fix = "It also pads, so mask by attention_mask and not by the pad ID."
    else:
        fix = "Give it a label."
    if (ends_a_reply := is_masked_eos & np.append(False, has_label[:-1])).any():
        message = f"The {token} after the trained text has the label -100. {fix}"
        yield from _first(row, ends_a_reply, message)
        return
    for start, end in pairwise([*_document_starts(row), len(ids)]):
        if has_label[start:end].any() and not stops[start:end].any():
            last = start + int(np.flatnonzero(has_label[start:end])[-1])
            message = (
                f"The trained text ends here, with no stop token. Append {token} with a label, and "
                "check that truncation leaves it in."
            )
            yield fault_on_token(row.tokens, last, message)
            return


@RULES.rule(
    "right-padded",
    level="note",
    headline="The batch is padded on the right",
    cause="A causal model's batch has padding at the end of a row, and no labels.",
    fix='To generate, set `padding_side="left"`. For training, it is right as it is.',
)
def right_padded(row: "BatchRow") -> Iterator[Fault]:
    mask = row.sample.attention_mask
    if row.task == Task.NONE and row.tokenizer.is_causal and mask and mask[0] and not mask[-1]:
        message = (
            "That is right for training. To generate from this batch, set padding_side to left, "
            "or the model continues from the padding."
        )
        yield from _first(row, _padding(row), message)
