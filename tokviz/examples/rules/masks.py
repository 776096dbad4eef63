"""One comparison: what is trained on is exactly the replies, with the token that ends each."""

from typing import TYPE_CHECKING

import numpy as np

from tokviz import installed
from tokviz.chat import stops
from tokviz.core.characters import Flags, runs
from tokviz.examples.dialogues import Dialogue
from tokviz.findings import Fault, Faults, NotChecked, Place, RuleSet
from tokviz.wording import quote

if TYPE_CHECKING:
    from tokviz.examples.example import Example

RULES = RuleSet(
    "example",
    "What is trained on",
    "A conversation's replies are known from its rendering. In a text or a row of IDs they are "
    "found by the template's markers.",
)

NEAR = 3  # tokens. A template may write a newline or two after the stop token.


def unless_blocks(example: "Example") -> Faults:
    """For what is right only in a block of a stream. A guess that it is one earns no pass."""
    if example.blocks and example.blocks.is_guess:
        yield NotChecked(
            "Whether rows were truncated: they look like blocks cut from a stream, which may end "
            "anywhere. If you did not pack them so, raise the maximum length."
        )


@RULES.rule(
    "nothing-trained",
    only_if=lambda example: example.must_train,
    headline="Nothing is trained",
    cause="No token within the maximum length is in the loss, or a conversation has no reply. "
    "Outside a dataset, a conversation that ends with a question is a prompt, and no fault.",
    fix="Raise the maximum length, or shorten the prompt.",
)
def nothing_trained(example: "Example", mask: Flags) -> Faults:
    unanswered = {
        part: found
        for part, found in example.dialogues.items()
        if not found.replies and found.markers
    }
    if mask[: example.cut_at].any() and not unanswered:
        return
    if example.blocks and all(map(example.may_be_cut, unanswered or example.documents)):
        yield from unless_blocks(example)  # a block may lie wholly in a prompt
    elif unanswered and mask.any():
        document, dialogue = next(iter(unanswered.items()))
        assert dialogue.markers
        problem = (
            f"It has no {quote(min(dialogue.markers.replies, key=len))}, so no reply is trained."
        )
        fix = "Raise the maximum length if it was cut, or else name the replies' role assistant."
        yield Fault(problem, example.place_at(document.stop - 1), fix)
    elif mask.any():
        problem = "The first trained token comes after the maximum length."
        yield Fault(problem, example.place_at(int(mask.argmax())))
    else:
        if example.sample is None:
            fix = "Add an assistant's reply whose weight is not 0."
        elif example.is_generated:
            fix = (
                "Check that the reply's marker matches these tokens, and that truncation left the "
                "reply in."
            )
        else:
            fix = "Check how the labels are made: each word's first piece needs its tag."
        problem = (
            "No token is in the loss, so it teaches nothing. A batch of such rows has a NaN loss."
        )
        yield Fault(problem, Place("the labels", key="labels"), fix)


@RULES.rule(
    "stop-token-not-trained",
    only_if=lambda example: example.is_generated,
    headline="The model will not learn to stop",
    cause="A reply, a text or a packed document ends with no stop token, or that token is outside "
    "the loss. Blocks that are cut from a stream need none at their end.",
    fix="Write the stop token after each reply, and train on it. If it is also the pad token, mask "
    "by `attention_mask`. If the model stops on the next role's marker, as GLM does, train on "
    "that.",
)
def stop_token_not_trained(example: "Example", mask: Flags) -> Faults:
    if example.rendering and not example.dialogues:
        raise NotChecked("Whether a reply ends in a stop token: its end cannot be found.")
    for document in example.documents:
        if dialogue := example.dialogues.get(document):
            yield from _in_replies(example, mask, document, dialogue)
        elif mask[document.start : document.stop].any():  # else nothing-trained says so
            yield from _in_a_text(example, mask, document)
    if example.sample and "position_ids" in example.sample.unread:
        yield NotChecked("The position_ids: they have another shape than the IDs.")


def _in_replies(example: "Example", mask: Flags, document: range, dialogue: Dialogue) -> Faults:
    chat = example.rendering
    for reply in dialogue.replies:
        is_left_out = not mask[reply.start : reply.end + reply.has_stop].any() and (
            not chat or mask.any()
        )
        if reply.is_open or is_left_out or (reply.has_stop and mask[reply.end]):
            continue
        is_last = reply.end == document.stop
        if is_last and example.may_be_cut(document):
            yield from unless_blocks(example)
            continue
        fault = (
            _masked_stop(example, reply.end)
            if reply.has_stop
            else _no_stop(example, dialogue, reply.end, is_last)
        )
        if chat:  # the template does the same to every reply
            yield fault._replace(scope="setup")
            return
        yield fault


def _masked_stop(example: "Example", position: int) -> Fault:
    stop, fix = example.ids[position], "Give it a label."
    problem = (
        f"The {quote(example.tokenizer.piece(stop))} after the trained text is outside the loss."
    )
    if example.rendering:
        fix = "Move it inside the template's generation tags."
    elif stop == example.tokenizer.padding_id:
        problem += " It is the pad token too."
        fix = "To keep its label, mask by attention_mask and not by the pad ID."
    return Fault(problem, example.place_at(position), fix)


def _no_stop(example: "Example", dialogue: Dialogue, end: int, is_last: bool) -> Fault:
    chat, markers = example.rendering, dialogue.markers
    if chat:
        ending = next_role = chat.layout.habits.next_role_marker
        fix = (
            "Have the template write eos_token after each reply, or make its end marker a special "
            "token."
        )
    else:
        ending = (
            None
            if not markers or markers.ending is None
            else example.tokenizer.piece(markers.ending)
        )
        next_role = ending if markers and ending in markers.questions else None
        cut = "Raise the maximum length if it was cut here, or else append it with a label."
        fix = cut if is_last else "Write it after each reply, with a label."
    if next_role:
        fix = (
            "In this template the next role's marker ends a reply. Append it with a label, as "
            "TRL's assistant_only_loss=True does."
        )
    problem = f"This reply ends without {quote(ending) if ending else 'a stop token'}."
    return Fault(problem, example.place_at(end - 1), fix)


def _in_a_text(example: "Example", mask: Flags, document: range) -> Faults:
    start, tokenizer = document.start, example.tokenizer
    ids, trained = np.array(example.ids[start : document.stop]), mask[start : document.stop]
    follows_a_label = np.append(False, trained[:-1])
    candidates = tokenizer.special_ids.union(
        tokenizer.backend.added, tokenizer.stop_ids
    ).intersection(ids.tolist())
    is_stop = np.isin(ids, [token for token in candidates if stops.is_stop(tokenizer, token)])
    is_after_a_stop = np.convolve(is_stop & trained, np.ones(NEAR + 1))[: len(ids)] > 0
    if (is_masked := is_stop & follows_a_label & ~trained & ~is_after_a_stop).any():
        yield _masked_stop(example, start + int(is_masked.argmax()))
    elif example.may_be_cut(document) and not is_after_a_stop[-1]:
        yield from unless_blocks(example)
    elif not (is_stop & trained).any():
        yield _no_stop_in_a_text(example, (start + np.flatnonzero(trained))[-NEAR:].tolist())


def _no_stop_in_a_text(example: "Example", last_trained: list[int]) -> Fault | NotChecked:
    tokenizer, ids = example.tokenizer, [example.ids[position] for position in last_trained]
    last = [token for token in ids if tokenizer.token_bytes([token])[0].strip()][-1:]
    if last and last[0] in tokenizer.special_ids - set(tokenizer.role_ids.values()):
        raise NotChecked(
            f"Whether generation stops on {quote(tokenizer.piece(last[0]))}: the trained text "
            "ends with it, and no template or config names it."
        )
    stop = [*stops.template_ending(tokenizer), tokenizer.role_ids.get("eos_token")][0]
    if example.is_encoded and "eos_token" not in tokenizer.roles:
        problem = "The tokenizer has no EOS token, so no text ends with one."
        return Fault(problem, Place("the tokenizer"), "Set its eos_token.", scope="setup")
    if stop is None:
        raise NotChecked("Whether a stop token is trained: the tokenizer has no EOS token.")
    fix = (
        f"Append {quote(tokenizer.piece(stop))} with a label, and check that truncation leaves it "
        "in."
    )
    return Fault(
        "The trained text ends here, with no stop token.", example.place_at(last_trained[-1]), fix
    )


def _words(example: "Example") -> Flags:
    """The tokens that are neither white space nor a marker. A document's first has no label."""
    tokenizer, distinct = example.tokenizer, [token for token in set(example.ids) if token >= 0]
    words = [
        token
        for token, data in zip(distinct, tokenizer.token_bytes(distinct), strict=True)
        if data.strip() and not stops.can_stop(tokenizer, token)
    ]
    flags: Flags = np.isin(example.ids, words) & ~example.padding
    flags[[document.start for document in example.documents]] = False
    return flags


def _within(mask: Flags, spans: list[tuple[int, int]]) -> Flags:
    flags = np.zeros_like(mask)
    for start, end in spans:
        flags[start:end] = True
    return flags


def _prompts(mask: Flags, dialogue: Dialogue) -> Flags:
    replies = _within(mask, [(reply.header, reply.end) for reply in dialogue.replies])
    return _within(mask, [(dialogue.known.start, dialogue.known.stop)]) & ~replies


def _trains_to_the_end(mask: Flags, dialogue: Dialogue, words: Flags) -> bool:
    """Everything is trained, or everything from the start of one reply on."""
    known = _within(mask, [(dialogue.known.start, dialogue.known.stop)])
    if not len(masked := np.flatnonzero(known & words & ~mask)):
        return True
    last, first = masked[-1], (known & mask).argmax()
    return last < first and any(reply.header <= last < reply.words for reply in dialogue.replies)


def _excerpt(example: "Example", mask: Flags, start: int) -> str:
    """The text from a position on, as far as the mask stays as it is."""
    end = start + runs(mask[start:] == mask[start])[0][1]
    return quote(example.tokens.text[example.span_of(start)[0] : example.span_of(end - 1)[1]], 60)


def _place_the_tags() -> str:
    edges = " Before transformers 5.24, they must not begin or end with white space."
    return "Put the template's generation tags around each reply." + edges * (
        not installed.masks_by_overlap()
    )


@RULES.rule(
    "mask-misplaced",
    headline="The loss mask is not on the replies",
    note_if="it only takes in the header before a reply",
    cause="A part of a prompt is trained, or a part of a reply or all of the last one is not.",
    fix="Mask by the template's own turns, as TRL's `assistant_only_loss=True` does, and not by "
    "the lengths of prefixes.",
)
def mask_misplaced(example: "Example", given_mask: Flags) -> Faults:
    if given_mask.all():
        return
    words, mask, chat = _words(example), given_mask, example.rendering
    words[: example.shared_prompt] = False
    is_tagged = bool(chat and chat.layout.tagged is not None and chat.layout.prompt is None)
    for document, dialogue in example.dialogues.items():
        if not mask[document.start : document.stop].any() or _trains_to_the_end(
            mask, dialogue, words
        ):
            continue
        replies, taught = dialogue.replies, mask & words
        spans = [reply[2:4] for reply in replies if taught[reply.words : reply.end].any()]
        if replies and not example.may_be_cut(document):  # leaving out earlier ones is a choice
            spans.append(replies[-1][2:4])
        elif replies and replies[-1][2:4] not in spans:
            yield from unless_blocks(example)
        wrong = {
            "{} is trained, though it is no reply.": _prompts(mask, dialogue) & taught,
            "{} is a reply's text, and has no label.": _within(mask, spans) & words & ~mask,
        }
        if found := {int(flags.argmax()): said for said, flags in wrong.items() if flags.any()}:
            problem = " ".join(
                said.format(_excerpt(example, mask, at)) for at, said in found.items()
            )
            fix = _place_the_tags() if is_tagged else ""
            yield Fault(
                problem, example.place_at(min(found)), fix, scope="setup" if is_tagged else "row"
            )
            return
        if (headers := _within(mask, [reply[:2] for reply in replies]) & taught).any():
            problem = (
                f"The loss begins at {_excerpt(example, mask, first := int(headers.argmax()))}, "
                "inside the header that the generation prompt writes. That does little harm."
            )
            fix = "To avoid it, start the mask after the header."
            yield Fault(problem, example.place_at(first), fix, is_note=True, scope="batch")
            return


@RULES.rule(
    "prompt-trained",
    scope="batch",
    level="note",
    headline="The prompts are trained too",
    cause="Every token of a conversation is trained, as by TRL's default, or every token from one "
    "reply on.",
    fix="To train on the replies alone, give TRL messages, and set `assistant_only_loss=True`. "
    "That needs generation tags in the template, which `tokviz fix` adds to a saved tokenizer.",
)
def prompt_trained(example: "Example", given_mask: Flags) -> Faults:
    words = given_mask if given_mask.all() else _words(example)
    for dialogue in example.dialogues.values():
        prompts = _prompts(given_mask, dialogue) & words & given_mask
        if prompts.any() and _trains_to_the_end(given_mask, dialogue, words):
            problem = "The model also learns to write the other turns, which is a choice."
            yield Fault(problem, Place("the labels", key="labels"))
            return
