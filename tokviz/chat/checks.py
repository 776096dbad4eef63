"""The findings on a rendered conversation. Facts about a healthy model are notes."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from tokviz import settings
from tokviz.chat.fields import CALL_ARGUMENT, CALL_NAME, REASONING, Field
from tokviz.core.characters import without_spaces
from tokviz.core.checks import over_max_length, text_lost
from tokviz.findings import Finding, Level
from tokviz.wording import listing, place, plural, quote

if TYPE_CHECKING:
    from tokviz.chat.render import Chat


def check_chat(chat: "Chat") -> list[Finding]:
    checks = (
        _unfinished, _dropped, _injected, _ignored, _unstable, _boundary_merge, _untrained_stop,
        _pad_is_eos, _split_markers, _typed_special_tokens, _double_bos, _text_faults,
    )  # fmt: skip
    return [finding for check in checks for finding in check(chat)]


def message_name(chat: "Chat", index: int) -> str:
    return f"message {index + 1} ({chat.request.conversation.messages[index]['role']})"


def _unfinished(chat: "Chat") -> Iterator[Finding]:
    if chat.layout.ran_out_of_time:
        message = (
            "The prompt and its IDs are exact, but time ran out for the further renderings that "
            "derive the mask and check the template. Try again, use fewer messages, or raise "
            f"{settings.TEMPLATE_SECONDS.variable}."
        )
        yield Finding("checks-unfinished", "warning", message, "the conversation")


def _dropped(chat: "Chat") -> Iterator[Finding]:
    layout, messages = chat.layout, chat.request.conversation.messages
    if layout.places is None:
        return
    shown = {each.field: layout.text[each.start : each.end] for each in layout.places}
    losses: dict[int, list[tuple[Field, bool]]] = {}
    for index, field in enumerate(layout.fields):
        kept = shown.get(index, "")
        if kept != field.text and len(without_spaces(kept)) < len(without_spaces(field.text)):
            losses.setdefault(field.message, []).append((field, bool(kept)))
    for index, lost in losses.items():
        field, in_part = next((each for each in lost if each[0].kind != REASONING), lost[0])
        is_earlier = any(later["role"] != "tool" for later in messages[index + 1 :])
        level: Level = "note" if field.kind == REASONING and is_earlier else "warning"
        fix = {
            REASONING: (
                "To train on it, end a sample with this turn, and use a template that keeps it."
            ),
            CALL_NAME: "Use a template that writes tool calls.",
            CALL_ARGUMENT: "Use a template that writes tool calls.",
        }.get(field.kind, "Check that the template takes this role here, and content in this form.")
        what = f"{'a part of ' * in_part}the {field.kind} {quote(field.text)}"
        message = f"The template leaves out {what}, so the model never sees it. {fix}"
        yield Finding("message-dropped", level, message, message_name(chat, index))


def _injected(chat: "Chat") -> Iterator[Finding]:
    if spans := chat.layout.injected:
        start, end = spans[0]
        texts = listing((quote(chat.text[slice(*span)], 90) for span in spans), 2)
        has_system = chat.request.conversation.messages[0]["role"] == "system"
        fix = "edit the template" if has_system else "give a system message, or edit the template"
        message = f"The template adds text that is in no message: {texts}. To change that, {fix}."
        yield Finding("text-injected", "note", message, place(chat.text, start), (start, end))


def _ignored(chat: "Chat") -> Iterator[Finding]:
    for name in chat.layout.ignored:
        message = (
            f"The prompt is the same without the {name}, so the model never sees them. "
            "Use a template that writes them, or describe them in the system message."
        )
        yield Finding("tools-ignored", "warning", message, f"the {name}")


def _unstable(chat: "Chat") -> Iterator[Finding]:
    if chat.layout.unstable:
        count, start, before = chat.layout.unstable
        message = (
            f"Earlier turns change when more are added: with {plural(count, 'message')} the prompt "
            f"has {quote(before)} here, and now it has {quote(chat.text[start : start + 80])}. "
            "Render each conversation whole; do not join turns, or mask by prefix length."
        )
        yield Finding(
            "not-prefix-stable", "note", message, place(chat.text, start), (start, len(chat.text))
        )


def _boundary_merge(chat: "Chat") -> Iterator[Finding]:
    layout = chat.layout
    starts = (
        [turn.start for turn in layout.turns]
        if layout.turns
        else [span[0] for span in layout.tagged or []]
    )
    for boundary in starts:
        for index in chat.tokens_in(boundary, boundary + 1)[:1]:
            start, end = chat.offsets[index]
            if start < boundary:
                message = (
                    f"One token holds the prompt's last {quote(chat.text[start:boundary])} and the "
                    f"reply's first {quote(chat.text[boundary:end])}. In use the prompt ends "
                    "before it, so training differs. Remove white space at that boundary, or "
                    "tokenize them apart."
                )
                yield Finding(
                    "boundary-merge", "warning", message, f"position {index:,}", (start, end)
                )
                return


def _untrained_stop(chat: "Chat") -> Iterator[Finding]:
    mask, turns = chat.assistant_mask, chat.layout.turns or []
    if mask is None:
        return
    last = len(chat.request.conversation.messages) - 1
    for turn in {turn.message: turn for turn in turns}.values():
        tokens = chat.tokens_in(turn.start, turn.end)
        is_skipped = any(mask) and not any(mask[tokens.start : tokens.stop])  # on purpose
        if (
            not tokens
            or is_skipped
            or (chat.request.continue_final_message and turn.message == last)
        ):
            continue
        if turn.has_stop:
            is_trained = bool(mask[tokens[-1]])
            fault = "The token that ends this turn is outside the mask"
            fix = "Move it inside the generation tags."
        else:  # the tags may take in the next turn's marker, as a stop
            following = range(tokens.stop, min(tokens.stop + 2, len(mask)))
            is_trained = any(
                mask[at] and chat.ids[at] in chat.tokenizer.backend.added for at in following
            )
            fault = "The template ends this turn with no stop token"
            fix = "Write eos_token after each reply."
        if not is_trained:
            message = f"{fault}, so the model does not learn to stop. {fix}"
            span = chat.offsets[tokens[-1]]
            yield Finding(
                "stop-token-not-trained", "warning", message, message_name(chat, turn.message), span
            )
            return


def _pad_is_eos(chat: "Chat") -> Iterator[Finding]:
    ids = chat.tokenizer.role_ids
    if "eos_token" in ids and ids["eos_token"] == ids.get("pad_token"):
        message = (
            f"{quote(chat.tokenizer.roles['eos_token'])} is padding and EOS. Mask labels by "
            "attention_mask, or they lose the stop token."
        )
        yield Finding("pad-is-eos", "note", message, "the tokenizer")


def _split_markers(chat: "Chat") -> Iterator[Finding]:
    split = [marker for marker in chat.layout.markers if not chat.tokenizer.is_one_token(marker)]
    if found := [marker for marker in split if marker in chat.text]:
        # Some healthy models spell [INST] or <think> in pieces, but none does so with <|…|>.
        is_control = any("|" in marker or "｜" in marker or "turn" in marker for marker in found)
        start = chat.text.index(found[0])
        yield Finding(
            "marker-not-a-token",
            "warning" if is_control else "note",
            f"This tokenizer has no single token for {listing(map(quote, found))}. Unless the "
            "model was trained that way, use its own template, or add them as special tokens.",
            place(chat.text, start),
            (start, start + len(found[0])),
        )


def _typed_special_tokens(chat: "Chat") -> Iterator[Finding]:
    fix = (
        "This tokenizer has apply_chat_template make it plain text, and so give other IDs than "
        "these; but not with a mask, nor if you tokenize the prompt's text. Remove it."
        if chat.tokenizer.saved_settings.get("sanitize_control_tokens")
        else "Remove it, or pass sanitize_control_tokens=True to apply_chat_template."
    )
    for field in chat.layout.fields:
        if typed := chat.tokenizer.special_pattern.findall(field.text):
            message = (
                f"The {field.kind} spells {listing(map(quote, typed))}, which the model reads as a "
                f"control token. {fix}"
            )
            yield Finding(
                "special-token-in-text", "warning", message, message_name(chat, field.message)
            )


def _double_bos(chat: "Chat") -> Iterator[Finding]:
    tokenizer, ids = chat.tokenizer, chat.ids
    if ids[:2] == [tokenizer.role_ids.get("bos_token")] * 2:
        message = f"The prompt starts with {quote(tokenizer.piece(ids[0]))} twice. Write it once."
        yield Finding("double-bos", "warning", message, "position 0", chat.offsets[0])
    elif ids and tokenizer.prefix_ids[-1:] == (ids[0],):
        message = (
            f"The template writes {quote(tokenizer.piece(ids[0]))}, and tokenizing its text with "
            "the defaults would add another. Pass add_special_tokens=False."
        )
        yield Finding("double-bos", "note", message, "position 0", chat.offsets[0])


def _text_faults(chat: "Chat") -> Iterator[Finding]:
    """Asked the cheap way first, since a data set has many conversations."""
    tokenizer = chat.tokenizer
    if tokenizer.backend.unknown_id in chat.ids or tokenizer.drops(chat.text).any():
        yield from text_lost(chat.tokens)
    if tokenizer.max_length and len(chat.ids) > tokenizer.max_length:
        yield from over_max_length(chat.tokens)
