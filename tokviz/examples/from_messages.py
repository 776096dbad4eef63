"""An example from a conversation, and `render_chat`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import starmap
from typing import Any, Literal

import numpy as np

from tokviz import installed
from tokviz.chat import stops
from tokviz.chat.render import Chat, Request, check_template_name, render
from tokviz.chat.sandbox.message_fields import REASONING
from tokviz.chat.sandbox.origins import Origin
from tokviz.chat.sandbox.turns import ReplySpan
from tokviz.chat.sanitizing import SANITIZE
from tokviz.core.characters import Flags
from tokviz.core.media import PLACEHOLDER
from tokviz.core.objects import as_tokenizer
from tokviz.core.sequence import TypedControl
from tokviz.core.tokenization import Tokenization
from tokviz.core.tokenizer import Tokenizer
from tokviz.core.view import Picture
from tokviz.errors import library_errors
from tokviz.examples.dialogues import Dialogue, Reply, Turn
from tokviz.examples.example import Example, after_the_prompt, published_rows
from tokviz.examples.labels import Task
from tokviz.findings import NotChecked, Place, Span
from tokviz.inputs.conversations import ASKING_ROLES, Conversation
from tokviz.inputs.json_files import check_plain
from tokviz.lazy import cached_property
from tokviz.wording import plural

_NO_MASK = "The loss mask: it cannot be derived. Put generation tags around the template's replies."
_AROUND_MEDIA = ("<|vision_start|>", "<|vision_end|>")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FromMessages(Example):
    rendering: Chat
    trains_all: bool = False
    is_an_answer: bool = False
    """Whether its row has a place for a prompt."""

    is_rendered = True

    @property
    def text(self) -> str:
        return self.rendering.text

    @property
    def tokens(self) -> Tokenization:
        return self.rendering.tokens

    @property
    def origins(self) -> list[Origin] | None:
        """They cover the text with no gap. None if no map could be made."""
        return self.rendering.layout.origins

    @cached_property
    def token_origins(self) -> list[Origin] | None:
        """That of each token's last character, as a first space may be the template's."""
        if not self.origins:
            return None
        ends = [origin.span[1] for origin in self.origins]
        found = np.searchsorted(ends, self.tokens.ends).clip(max=len(ends) - 1)
        return [self.origins[index] for index in found.tolist()]

    @property
    def picture(self) -> Picture:
        return super().picture._replace(
            origins=[origin.words for origin in self.token_origins or []]
        )

    @property
    def assistant_mask(self) -> list[int] | None:
        """1 for each token that is trained on. None if that cannot be determined."""
        return None if self.trained is None else list(map(int, self.trained.tolist()))

    @property
    def mask_source(self) -> Literal["template", "derived", "unavailable"]:
        if self.rendering.layout.tagged is not None:
            return "template"
        return "unavailable" if self.rendering.layout.replies is None else "derived"

    @property
    def mask(self) -> Flags:
        if self.trained is None:
            raise NotChecked(_NO_MASK)
        return self.trained

    @property
    def given_mask(self) -> Flags | None:
        layout = self.rendering.layout
        is_derived = self.trains_all or (layout.tagged is None and layout.prompt is None)
        return None if is_derived else super().given_mask

    @cached_property
    def dialogues(self) -> dict[range, Dialogue]:
        chat, whole = self.rendering, range(len(self.ids))
        if chat.layout.replies is None or not whole:
            return {}
        last_of = {span.message: span for span in chat.layout.replies}
        replies = [
            reply
            for span in chat.layout.replies
            for reply in self._reply(span, is_last=last_of[span.message] is span)
        ]
        # A reply that opens the conversation has no header to be found by.
        is_unknown = chat.messages[0]["role"] == "assistant"
        start = (replies[0].header if replies else len(whole)) if is_unknown else 0
        return {whole: Dialogue(whole[start:], replies)}

    def _reply(self, span: ReplySpan, *, is_last: bool) -> Iterator[Reply]:
        chat, fields = self.rendering, self.rendering.layout.fields
        if (
            not (own := chat.tokens_in(span.start, span.end))
            or chat.messages[span.message].get("weight") == 0
        ):
            return
        found = stops.stop_positions(chat, span)
        if not found and self.trained is not None:  # the tags may take in the next turn's marker
            following = range(own.stop, min(own.stop + 2, len(self.ids)))
            found = [
                at
                for at in following
                if self.trained[at] and stops.can_stop(chat.tokenizer, self.ids[at])
            ]
        end = found[0] if found else own.stop
        before = max((field.end for field in chat.spans if field.end <= span.start), default=0)
        said = (
            f.start
            for f in chat.spans
            if f.start >= span.start and fields[f.field].kind != REASONING
        )
        header = min(chat.tokens_in(0, before).stop, own.start)
        words = min(chat.tokens_in(next(said, span.end), len(chat.text)).start, end)
        is_continued = (
            chat.request.continue_final_message and span.message == len(chat.messages) - 1
        )
        yield Reply(header, own.start, words, end, bool(found), is_continued or not is_last)

    @cached_property
    def turns(self) -> list[Turn]:
        chat, texts = self.rendering, dict[int, list[str]]()
        for field in chat.layout.fields:
            texts.setdefault(field.message, []).append(field.text)
        turns = []
        for index, message in enumerate(chat.messages):
            text, is_reply = "\n".join(texts.get(index, [])), message["role"] == "assistant"
            has_more = message.get("tool_calls") or message.get("weight") == 0
            has_more = has_more or (
                not is_reply and isinstance(message.get("content"), list) and message["content"]
            )
            is_open = chat.request.continue_final_message and index == len(chat.messages) - 1
            typed = [] if chat.sanitized else self.tokenizer.special_pattern.findall(text)
            controls = [t for t in typed if not (PLACEHOLDER.fullmatch(t) or t in _AROUND_MEDIA)]
            turns.append(
                Turn(message["role"], text, index, not (text or has_more or is_open), controls)
            )
        lacks_a_prompt = self.is_an_answer and turns[0].role == "assistant"
        return [*turns, Turn("user", "", 0, is_empty=True)] if lacks_a_prompt else turns

    @property
    def merges(self) -> list[int]:
        chat, layout = self.rendering, self.rendering.layout
        if layout.replies is None and layout.tagged is None:
            raise NotChecked(_NO_MASK)

        def is_inside_a_token(boundary: int) -> bool:
            """A tokenizer that strips a last space gives the prompt alone the same tokens."""
            around = chat.tokens_in(boundary, boundary + 1)[:1]
            if not any(chat.offsets.starts[position] < boundary for position in around):
                return False
            (prompt_ids,) = self.tokenizer.backend.encode([chat.text[:boundary]])
            return self.ids[: len(prompt_ids)] != prompt_ids

        starts = [span.start for span in layout.replies or []] or [
            a for a, _ in layout.tagged or []
        ]
        return list(filter(is_inside_a_token, starts))

    @property
    def typed_controls(self) -> list[TypedControl]:
        if self.tokenizer.saved_settings.get(SANITIZE):
            fix = (
                f"Remove it. The tokenizer's {SANITIZE} is off whenever a trainer asks for a mask."
            )
        elif installed.can_sanitize():
            fix = f"Remove it, or give apply_chat_template {SANITIZE}=True."
        else:
            return super().typed_controls
        fix += " If it is the template's own marker, that was applied twice: apply it once."
        return [typed._replace(fix=fix) for typed in super().typed_controls]

    def span_of(self, position: int) -> Span:
        return self.rendering.offsets.at(position)

    def place_of(self, span: Span) -> Place:
        layout = self.rendering.layout
        owners = [(*field[:2], layout.fields[field.field].message) for field in layout.spans or []]
        owners += [(reply.start, reply.end, reply.message) for reply in layout.replies or []]
        inside = (message for start, end, message in owners if start < span[1] and span[0] < end)
        index = next(inside, None)
        return super().place_of(span) if index is None else self.rendering.place_in(index, span)

    def place_in(self, turn: Turn, excerpt: str = "") -> Place:
        layout = self.rendering.layout
        own = (
            span for span in layout.spans or [] if layout.fields[span.field].message == turn.start
        )
        found = (self.text.find(excerpt, span.start, span.end) for span in own if excerpt)
        span = next(((at, at + len(excerpt)) for at in found if at >= 0), None)
        return self.rendering.place_in(turn.start, span)

    @property
    def headline(self) -> str:
        mask, count = self.trained, plural(len(self.rendering.messages), "message")
        trained = (
            "no loss mask" if mask is None else f"{mask.sum():,} trained ({self.mask_source} mask)"
        )
        return f"{count} in {plural(len(self.ids), 'token')}, {trained}"

    @property
    def preview(self) -> str:
        return ""


def from_messages(chat: Chat, *, trains_all: bool = False, **facts: Any) -> FromMessages:
    """`facts` are fields of `Example`. By default, one that ends with a question is a prompt."""
    request = chat.request
    is_open = request.add_generation_prompt or request.continue_final_message
    facts.setdefault("is_prompt", is_open or chat.messages[-1]["role"] in ASKING_ROLES)
    if chat.sanitized:
        facts["other_ids"] = None
    elif "other_ids" not in facts:
        (facts["other_ids"],) = published_rows(chat.tokenizer, [chat.text], is_whole=False)
    return FromMessages(
        tokenizer=chat.tokenizer,
        ids=chat.ids,
        task=Task.NEXT_TOKEN,
        trained=np.ones(len(chat.ids), bool) if trains_all else _mask(chat),
        rendering=chat,
        trains_all=trains_all,
        **facts,
    )


def _mask(chat: Chat) -> Flags | None:
    """The completion, or else what the template tags, or else the replies. None has `weight: 0`."""
    layout, mask = chat.layout, np.zeros(len(chat.ids), bool)
    unweighted = {at for at, message in enumerate(chat.messages) if message.get("weight") == 0}
    if layout.replies is None and (unweighted or (layout.tagged is None and layout.prompt is None)):
        return None
    left_out = [span[1:] for span in layout.replies or [] if span.message in unweighted]
    spans = [span[1:] for span in layout.replies or []] if layout.tagged is None else layout.tagged
    kept = [(a, b) for a, b in spans if not any(a < end and start < b for start, end in left_out)]
    marked = starmap(chat.tokens_in, kept) if layout.tagged is None else chat.tagged_tokens(kept)
    if layout.prompt is not None:
        if chat.sanitized:
            prompt_ids = chat.ids[: chat.tokens_in(0, len(layout.prompt)).stop]
        else:
            (prompt_ids,) = chat.tokenizer.backend.encode([layout.prompt])
        mask, marked = after_the_prompt(chat.ids, prompt_ids), starmap(chat.tokens_in, left_out)
    for tokens in marked:
        mask[tokens.start : tokens.stop] = layout.prompt is None
    return mask


def render_chat(
    tok: Tokenizer,
    messages: Sequence[Mapping[str, Any]],
    *,
    template: str | None = None,
    tools: list[Any] | None = None,
    add_generation_prompt: bool = False,
    documents: list[dict[str, Any]] | None = None,
    continue_final_message: bool = False,
    **variables: Any,
) -> FromMessages:
    """What `apply_chat_template` gives, with the loss mask and the findings."""
    tok = as_tokenizer(tok)
    check_template_name(tok, template)
    if isinstance(tools, list) and any(map(callable, tools)):
        tools = list(map(_schema, tools))
    plain: Any = list(messages) if isinstance(messages, list | tuple) else messages
    check_plain([plain, tools, documents, variables], "The conversation")
    conversation = Conversation(plain, tools, documents, variables)
    request = Request(conversation, template, add_generation_prompt, continue_final_message)
    return from_messages(render(tok, request))


def _schema(tool: Any) -> Any:
    from transformers.utils import get_json_schema

    with library_errors("A tool's function cannot be described", "Give it types and a docstring."):
        return get_json_schema(tool) if callable(tool) else tool
