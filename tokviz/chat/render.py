"""`render_chat`: a conversation as the model sees it."""

import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import Any, Literal

import numpy as np

from tokviz import settings
from tokviz.chat import pool
from tokviz.chat.sandbox.layout import Answer, Layout, Refusal
from tokviz.chat.sanitizing import SANITIZE, control_tokens, sanitized
from tokviz.core.backends.interface import ReadOnlyOffsets
from tokviz.core.characters import shared_start
from tokviz.core.objects import as_tokenizer
from tokviz.core.tokenization import Tokenization
from tokviz.core.tokenize import tokenize
from tokviz.core.tokenizer import Tokenizer
from tokviz.core.wrappers import named_templates
from tokviz.drawable import Drawable
from tokviz.errors import TokvizError, check_type, library_errors
from tokviz.examples.rules.content import RULES as CONTENT_RULES
from tokviz.examples.rules.rendering import RULES
from tokviz.findings import Finding, Outcomes, Span
from tokviz.inputs.conversations import Conversation, Message
from tokviz.inputs.json_files import check_plain
from tokviz.lazy import cached_property
from tokviz.wording import listing, quote

_NAME = re.compile(r"default|tool_use|rag|[^{\n]+\.(jinja2?|j2|json|txt)")
_RESERVED = {
    *("messages", "conversations", "chat_template", "add_generation_prompt", "tools", "documents"),
    *("continue_final_message", "return_assistant_tokens_mask", "tokenize", "return_dict"),
    *("padding", "truncation", "max_length", "return_tensors"),
}


class NoTemplateError(TokvizError):
    """No conversation can be rendered with this tokenizer alone."""


@dataclass(frozen=True)
class Request:
    conversation: Conversation
    template: str | None = None
    """A template's text, or the name of one of the tokenizer's."""
    add_generation_prompt: bool = False
    continue_final_message: bool = False
    is_training_row: bool = False
    """Then something must be trained."""
    prompt_messages: int = 0
    """For a prompt and a completion: how many messages the prompt has."""
    trains_all: bool = False
    """Whether the loss is on every token, and not only on the replies."""


@dataclass(frozen=True, eq=False, repr=False)
class Prompt:
    """A conversation as a template writes it, before it is tokenized."""

    tokenizer: Tokenizer
    request: Request
    layout: Layout

    @property
    def template(self) -> str:
        has_tools = self.request.conversation.tools is not None
        return template_source(self.tokenizer, self.request.template, has_tools=has_tools)

    @property
    def messages(self) -> list[Message]:
        return self.request.conversation.messages

    @property
    def text(self) -> str:
        return self.layout.text


@dataclass(frozen=True, eq=False, repr=False)
class Chat(Prompt, Drawable):
    ids: list[int]
    offsets: ReadOnlyOffsets
    sanitized: Tokenization | None = None
    """Its tokens, if a special token in a message was made plain text."""

    @property
    def mask_source(self) -> Literal["template", "derived", "unavailable"]:
        if self.layout.tagged is not None:
            return "template"
        return "unavailable" if self.layout.turns is None else "derived"

    def tokens_in(self, start: int, end: int) -> range:
        """The tokens that overlap a span of the text, by transformers' rule."""
        first = bisect_right(self.offsets, start, key=itemgetter(1))
        return range(first, bisect_left(self.offsets, end, first, key=itemgetter(0)))

    @cached_property
    def assistant_mask(self) -> list[int] | None:
        """1 for each token that is trained on. None if that cannot be determined."""
        if self.request.trains_all:
            return [1] * len(self.ids)
        spans = self.layout.tagged
        if spans is None and self.layout.turns is not None:
            spans = [(turn.start, turn.end) for turn in self.layout.turns]
        unweighted = self._unweighted_spans()
        if unweighted is None or (spans is None and self.layout.prompt is None):
            return None
        mask = [0] * len(self.ids)
        if self.layout.prompt is not None:
            # As in TRL: all that follows the tokens which the prompt alone has too.
            (prompt_ids,) = self.tokenizer.backend.encode([self.layout.prompt])
            if self.sanitized:
                prompt_ids = self.ids[: self.tokens_in(0, len(self.layout.prompt)).stop]
            start = shared_start(np.array(prompt_ids), np.array(self.ids))
            mask[start:] = [1] * (len(mask) - start)
            marks = [(span, 0) for span in unweighted]
        else:
            marks = [(span, 1) for span in spans or [] if not _overlaps(span, unweighted)]
        for span, value in marks:
            tokens = self.tokens_in(*span)
            mask[tokens.start : tokens.stop] = [value] * len(tokens)
        return mask

    def _unweighted_spans(self) -> list[Span] | None:
        """The turns that have `weight: 0`. None if there are some, and they cannot be found."""
        indexes = {at for at, message in enumerate(self.messages) if message.get("weight") == 0}
        if not indexes:
            return []
        if self.layout.turns is None:
            return None
        return [(turn.start, turn.end) for turn in self.layout.turns if turn.message in indexes]

    @cached_property
    def tokens(self) -> Tokenization:
        return self.sanitized or tokenize(self.tokenizer, self.text, add_special_tokens=False)

    @cached_property
    def findings(self) -> list[Finding]:
        return self.outcomes().findings

    def outcomes(self, *, without: Collection[str] = ()) -> Outcomes:
        return RULES.run(self, without=without) + CONTENT_RULES.run(self, without=without)


def _overlaps(span: Span, others: list[Span]) -> bool:
    return any(span[0] < end and start < span[1] for start, end in others)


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
) -> Chat:
    """What `apply_chat_template` gives, with the loss mask and the findings."""
    tok = as_tokenizer(tok)
    check_template_name(tok, template)
    if isinstance(tools, list) and any(map(callable, tools)):
        tools = list(map(_schema, tools))
    plain: Any = list(messages) if isinstance(messages, list | tuple) else messages
    check_plain([plain, tools, documents, variables], "The conversation")
    conversation = Conversation(plain, tools, documents, variables)
    return render(
        tok, Request(conversation, template, add_generation_prompt, continue_final_message)
    )


def check_template_name(tok: Tokenizer, template: str | None) -> None:
    if (
        isinstance(template, str)
        and template not in tok.chat_templates
        and _NAME.fullmatch(template)
    ):
        names = listing(map(quote, tok.chat_templates)) or "none"
        raise TokvizError(
            f"{quote(template)} is not the text of a template, and this tokenizer's are named "
            f"{names}. For a file, pass its content."
        )


def template_in_file(text: str) -> tuple[str, str | None]:
    """The template in a file, which may be a config that holds one, and a notice if it is."""
    try:
        config = json.loads(text)
    except (ValueError, RecursionError):
        return text, None
    if not isinstance(config, dict):
        return text, None
    if not (named := named_templates(config.get("chat_template"))):
        raise TokvizError("This JSON file has no chat_template. Give chat_template.jinja.")
    name = "default" if "default" in named else next(iter(named))
    which = f", the one named {quote(name)}" if len(named) > 1 else ""
    return named[name], f"The template is the chat_template in that file{which}."


def _schema(tool: Any) -> Any:
    from transformers.utils import get_json_schema

    with library_errors("A tool's function cannot be described", "Give it types and a docstring."):
        return get_json_schema(tool) if callable(tool) else tool


def render(tokenizer: Tokenizer, request: Request) -> Chat:
    (chat,) = tokenized(tokenizer, [request], pool.lay_out([job_for(tokenizer, request)]))
    if isinstance(chat, Refusal):
        raise TokvizError(chat.message)
    return chat


def tokenized(
    tokenizer: Tokenizer, requests: list[Request], answers: list[Answer]
) -> list[Chat | Refusal]:
    good = [answer for answer in answers if isinstance(answer, Layout)]
    # With generation tags, the mask is transformers' own, and so must be the offsets.
    trimmed = any(layout.tagged is not None for layout in good)
    encoded = iter(
        tokenizer.backend.encode_with_offsets([each.text for each in good], trimmed=trimmed)
    )
    return [
        answer
        if isinstance(answer, Refusal)
        else _as_asked(Chat(tokenizer, request, answer, *next(encoded)))
        for request, answer in zip(requests, answers, strict=True)
    ]


def _as_asked(chat: Chat) -> Chat | Refusal:
    if not chat.layout.typed:
        return chat
    try:
        tokens = sanitized(chat.tokenizer, chat.layout)
    except TokvizError as error:
        return Refusal(str(error))
    offsets = list(zip(tokens.starts.tolist(), tokens.ends.tolist(), strict=True))
    return replace(chat, ids=tokens.ids, offsets=offsets, sanitized=tokens)


def template_source(tokenizer: Tokenizer, template: str | None, *, has_tools: bool = False) -> str:
    """Chosen as transformers chooses it."""
    named = tokenizer.chat_templates
    if template is None:
        template = "tool_use" if has_tools and "tool_use" in named else "default"
        if not named:
            raise NoTemplateError(
                f"{tokenizer.name} has no chat template. Give one, or choose a chat model."
            )
        if template not in named:
            names = listing(map(quote, named))
            raise NoTemplateError(f"{tokenizer.name} has no default chat template. Choose {names}.")
    check_type(template, str, "The template", "Give its text or its name")
    source = named.get(template, template)
    settings.TEMPLATE_SIZE.check(len(source), "The template", "Use a shorter one")
    return source


def _sanitizes(tokenizer: Tokenizer, request: Request) -> bool:
    """transformers leaves a config's default out where it is asked for a mask, as by TRL."""
    asks_for_a_mask = request.is_training_row and not (
        request.trains_all or request.prompt_messages
    )
    by_default = tokenizer.saved_settings.get(SANITIZE) and not asks_for_a_mask
    asked = request.conversation.variables.get(SANITIZE)
    return bool(by_default if asked is None else asked)


def job_for(tokenizer: Tokenizer, request: Request) -> dict[str, Any]:
    conversation = request.conversation
    if reserved := sorted(_RESERVED & set(conversation.variables)):
        raise TokvizError(f"{listing(reserved)} cannot be a template variable. Leave it out.")
    if request.add_generation_prompt and request.continue_final_message:
        raise TokvizError(
            "The generation prompt begins a new message, so the last one cannot be continued. "
            "Choose one of the two."
        )
    extras = {"tools": conversation.tools, "documents": conversation.documents}
    return {
        "template": template_source(
            tokenizer, request.template, has_tools=conversation.tools is not None
        ),
        "messages": [
            {k: v for k, v in each.items() if v is not None} for each in conversation.messages
        ],
        "settings": {**tokenizer.roles, **conversation.variables, **extras},
        "variables": [name for name in conversation.variables if name != SANITIZE],
        "control_tokens": control_tokens(tokenizer) if _sanitizes(tokenizer, request) else None,
        "prompt_messages": request.prompt_messages or conversation.prompt_messages,
        "options": {
            "add_generation_prompt": request.add_generation_prompt,
            "continue_final_message": request.continue_final_message,
        },
    }
