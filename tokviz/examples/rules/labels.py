"""The rules for how an example's labels, tags and padding fit its IDs."""

from typing import TYPE_CHECKING

import numpy as np

from tokviz.core.characters import Flags
from tokviz.examples.labels import Task, shift_of
from tokviz.examples.rules.masks import NEAR
from tokviz.findings import Fault, Faults, NotChecked, Place, RuleSet
from tokviz.inputs.batches import Sample
from tokviz.reader import for_reader
from tokviz.wording import plural, quote

if TYPE_CHECKING:
    from tokviz.examples.example import Example

RULES = RuleSet("example", "Labels, tags and padding", "Most of these need the columns of a batch.")

_ALIGN = "Give each piece its label by word_ids, with -100 for special tokens and later pieces."


def _at_the_first(example: "Example", flags: Flags, problem: str, fix: str = "") -> Faults:
    if flags.any():
        yield Fault(problem, example.place_at(int(flags.argmax())), fix)


@RULES.rule(
    "labels-shifted",
    only_if=lambda example: example.is_generated or example.task == Task.SHIFTED,
    headline="The labels are shifted wrongly",
    cause="The labels are the inputs moved along. A causal model shifts them again by itself. Or a "
    "decoder's inputs are its labels, not moved at all.",
    fix="Use `labels = input_ids`, with -100 where there is no loss.",
)
def labels_shifted(example: "Example", sample: Sample, mask: Flags) -> Faults:
    read = np.array(sample.decoder_ids or [])
    if mask.sum() > 1 and read.shape == mask.shape and (read == example.ids)[mask].all():
        problem = (
            "decoder_input_ids equal the labels, so the decoder reads each token that it is to "
            "write."
        )
        fix = "Leave decoder_input_ids out: the model makes them from the labels."
        yield Fault(problem, example.place_at(0), fix)
    elif example.task == Task.SHIFTED and (shift := shift_of(sample)):
        problem = (
            f"Each label is the ID {plural(abs(shift), 'place')} "
            f"{'after' if shift > 0 else 'before'} "
            "its own. A transformers model shifts labels itself, so it learns the wrong token."
        )
        or_else = " If your loss wants them shifted, give check_batch shifted=True."
        fix = "Use labels = input_ids, with -100 where there is no loss."
        yield from _at_the_first(
            example, mask, problem, fix + for_reader(python=or_else, command="", page="")
        )


@RULES.rule(
    "labels-unaligned",
    only_if=lambda example: (
        example.tag_count or (example.sample and example.task not in (Task.NONE, Task.SOURCE))
    ),
    headline="The labels do not fit the inputs",
    cause="The labels have another shape than `input_ids`, or other IDs. Or there is not one tag "
    "for each word, or a label for each word where each piece needs one.",
    fix="Pad, truncate and mask the labels together with `input_ids`.",
)
def labels_unaligned(example: "Example") -> Faults:
    sample, mask = example.sample, example.trained
    if example.tag_count and len(set(example.tag_count)) > 1:
        words, tags = example.tag_count
        problem = f"It has {plural(words, 'word')} and {plural(tags, 'tag')}."
        yield Fault(problem, Place("the tags"), "Give each word one tag.")
    elif example.task == Task.CLASSES and mask is not None:
        yield from _drifting_tags(example, mask)
    elif example.task == Task.UNALIGNED and sample and mask is not None:
        first = int((mask & np.not_equal(sample.labels or [], example.ids)).argmax())
        fix = "Give a causal model a copy of input_ids, with -100 where there is no loss."
        yield Fault(
            "This label is not its own token's ID.", example.place_at(first), fix, scope="batch"
        )
    elif example.task == Task.UNALIGNED:
        problem = (
            f"The labels have another shape than this row of {plural(len(example.ids), 'ID')}."
        )
        yield Fault(problem, Place("the labels", key="labels"), scope="batch")


def _later_pieces(example: "Example") -> Flags:
    """Those inside a word. In Thai and the scripts after it, a piece may be a word of its own."""
    text, tokens = example.tokens.text, example.tokens
    goes_on = [
        0 < start < len(text)
        and all(letter.isalnum() and letter < "\u0e00" for letter in text[start - 1 : start + 1])
        for start in tokens.starts.tolist()
    ]
    flags: Flags = np.array(goes_on, bool) & (tokens.starts < tokens.ends)
    return flags


def _drifting_tags(example: "Example", labelled: Flags) -> Faults:
    tokenizer, later = example.tokenizer, _later_pieces(example)
    inserted = list(tokenizer.special_ids - {tokenizer.backend.unknown_id})
    own = ~np.isin(example.ids, inserted) & ~example.padding
    if not (own.any() and labelled.any()):
        return
    last = int(np.flatnonzero(own & ~later)[-1]) if (own & ~later).any() else 0
    in_one_run = labelled[labelled.argmax() :][: labelled.sum()].all()
    # A pair's second text may have no labels, so the run must end where no text does.
    end = int(labelled.argmax() + labelled.sum())
    if (
        in_one_run
        and end <= last
        and own[end]
        and ((labelled & later).any() or (labelled & ~own)[0])
    ):
        yield Fault(
            "The labels end here, as if there were one for each word.",
            example.place_at(end),
            _ALIGN,
        )
        return
    kinds = [tag and tag.partition("-")[2] for tag in example.tags]
    for at in np.flatnonzero(later).tolist() if tokenizer.label_names else []:
        if (
            None not in kinds[at - 1 : at + 1]
            and kinds[at] != kinds[at - 1]
            and example.tags[at] != "X"
        ):
            problem = "This piece has another kind of tag than the start of its word."
            yield Fault(problem, example.place_at(at), _ALIGN)
            return


@RULES.rule(
    "tag-repeated",
    only_if=lambda example: example.task == Task.CLASSES,
    headline="A word's pieces each begin an entity",
    cause="A later piece of a word has the word's B- tag, so one entity becomes several.",
    fix="Give later pieces the I- tag, or -100.",
)
def tag_repeated(example: "Example", sample: Sample, trained: Flags) -> Faults:
    tags = example.tags
    for at in np.flatnonzero(_later_pieces(example) & trained).tolist():
        if (tag := tags[at] or "") != tags[at - 1] or not (sample.labels or [])[at]:
            continue
        if not example.tokenizer.label_names:
            in_config = "Choose a model whose config.json has id2label"
            how = for_reader(python="Give label_names", command=in_config, page=in_config)
            raise NotChecked(f"Whether a B- tag is repeated: the labels have no names. {how}.")
        if tag.startswith("B-"):
            problem = (
                f"This piece repeats its word's tag {quote(tag)}, so one entity becomes several."
            )
            yield Fault(problem, example.place_at(at), f"Give it {quote('I-' + tag[2:])}, or -100.")
            return


@RULES.rule(
    "padding-trained",
    headline="Padding is trained on",
    cause="Padding has labels other than -100.",
    fix="Set the labels to -100 wherever `attention_mask` is 0.",
)
def padding_trained(example: "Example", sample: Sample, trained: Flags) -> Faults:
    if sample.attention_mask is None and example.tokenizer.padding_id is None:
        raise NotChecked(
            "Whether padding is trained: there is no attention_mask, and no pad token."
        )
    count = plural(int((flags := example.padding & trained).sum()), "padding token")
    yield from _at_the_first(
        example, flags, f"The loss counts {count}, which hides how well the rest is learnt."
    )
    if "attention_mask" in sample.unread:
        yield NotChecked("The attention_mask: it has another shape than the IDs.")


@RULES.rule(
    "inner-bos",
    headline="A start token is inside a row",
    cause="A BOS token is where no document begins, as when parts are tokenized one by one.",
    fix="Remove it. If your code tokenizes parts, give the later ones `add_special_tokens=False`.",
)
def inner_bos(example: "Example") -> Faults:
    tokenizer = example.tokenizer
    bos, eos = (tokenizer.role_ids.get(role) for role in ("bos_token", "eos_token"))
    if bos in (None, eos, tokenizer.padding_id) or bos not in example.ids[1:]:
        return
    token, chat = tokenizer.roles["bos_token"], example.rendering
    templates = [chat.template] if chat else tokenizer.chat_templates.values()
    if bos not in tokenizer.prefix_ids and any(token in template for template in templates):
        return  # it begins each turn
    ids = example.tokens.id_array
    may_precede = (ids == bos) | (ids == eos) | example.padding | (ids < 0)
    is_inner = (ids == bos) & ~np.append(True, may_precede[:-1])
    is_inner[[document.start for document in example.documents]] = False
    # A conversation or a turn may begin with one, after the white space that ends a reply.
    for reply in (reply for found in example.dialogues.values() for reply in found.replies):
        is_inner[reply.end : reply.end + NEAR] &= not (example.blocks or chat)
    problem = f"{quote(token)} is in the middle of the text, where it never is at inference."
    yield from _at_the_first(example, is_inner, problem)


@RULES.rule(
    "right-padded",
    scope="batch",
    only_if=lambda example: example.task == Task.NONE and example.tokenizer.is_causal,
    level="note",
    headline="The batch is padded on the right",
    cause="A causal model's batch has padding at the end of a row, and no labels.",
    fix='To generate from it, set `padding_side="left"`.',
)
def right_padded(example: "Example", sample: Sample) -> Faults:
    if (attended := sample.attention_mask) and attended[0] and not attended[-1]:
        problem = "That is right for training. In generation, the model goes on from the padding."
        yield from _at_the_first(example, example.padding, problem)
