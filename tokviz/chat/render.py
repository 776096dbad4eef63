"""`render_chat`: a conversation as the model sees it."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter
from typing import Any, Literal

from tokviz import settings
from tokviz.chat import pool
from tokviz.chat.rules import RULES
from tokviz.chat.sandbox.layout import Answer, Layout, Refusal
from tokviz.core.backends.interface import Offsets
from tokviz.core.tokenization import Tokenization, tokenize
from tokviz.core.tokenizer import Tokenizer, check_tokenizer
from tokviz.errors import TokvizError, check_type, library_errors
from tokviz.findings import Finding
from tokviz.inputs.conversations import Conversation, Message
from tokviz.inputs.json_files import check_plain
from tokviz.wording import listing, quote

_NAME = re.compile(r"default|tool_use|rag|[^{\n]+\.(jinja2?|j2|json|txt)")
_RESERVED = {
    *("messages", "conversations", "chat_template", "add_generation_prompt", "tools", "documents"),
    *("continue_final_message", "return_assistant_tokens_mask", "tokenize", "return_dict"),
    *("padding", "truncation", "max_length", "return_tensors", "sanitize_control_tokens"),
}


@dataclass(frozen=True)
class Request:
    conversation: Conversation
    template: str | None = None
    """A template's text, or the name of one of the tokenizer's."""
    add_generation_prompt: bool = False
    continue_final_message: bool = False


@dataclass(frozen=True, eq=False, repr=False)
class Chat:
    tokenizer: Tokenizer
    request: Request
    layout: Layout
    ids: list[int]
    offsets: Offsets

    @property
    def messages(self) -> list[Message]:
        return self.request.conversation.messages

    @property
    def is_too_long(self) -> bool:
        limit = self.tokenizer.max_length
        return limit is not None and len(self.ids) > limit

    @property
    def text(self) -> str:
        return self.layout.text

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
        spans = self.layout.tagged
        if spans is None and self.layout.turns is not None:
            spans = [(turn.start, turn.end) for turn in self.layout.turns]
        if spans is None:
            return None
        mask = [0] * len(self.ids)
        for tokens in (self.tokens_in(*span) for span in spans):
            mask[tokens.start : tokens.stop] = [1] * len(tokens)
        return mask

    @cached_property
    def tokens(self) -> Tokenization:
        return tokenize(self.tokenizer, self.text, add_special_tokens=False)

    @cached_property
    def findings(self) -> list[Finding]:
        return RULES.run(self)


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
    check_tokenizer(tok)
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
    if isinstance(tools, list) and any(map(callable, tools)):
        tools = list(map(_schema, tools))
    plain: Any = list(messages) if isinstance(messages, list | tuple) else messages
    check_plain([plain, tools, documents, variables], "The conversation")
    conversation = Conversation(plain, tools, documents, variables)
    return render(
        tok, Request(conversation, template, add_generation_prompt, continue_final_message)
    )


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
        answer if isinstance(answer, Refusal) else Chat(tokenizer, request, answer, *next(encoded))
        for request, answer in zip(requests, answers, strict=True)
    ]


def template_source(tokenizer: Tokenizer, template: str | None, *, has_tools: bool = False) -> str:
    """Chosen as transformers chooses it."""
    named = tokenizer.chat_templates
    if template is None:
        template = "tool_use" if has_tools and "tool_use" in named else "default"
        if not named:
            raise TokvizError(
                f"{tokenizer.name} has no chat template. Give one, or choose a chat model."
            )
        if template not in named:
            names = listing(map(quote, named))
            raise TokvizError(f"{tokenizer.name} has no default chat template. Choose {names}.")
    check_type(template, str, "The template", "Give its text or its name")
    source = named.get(template, template)
    settings.TEMPLATE_SIZE.check(len(source), "The template", "Use a shorter one")
    return source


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
        "options": {
            "add_generation_prompt": request.add_generation_prompt,
            "continue_final_message": request.continue_final_message,
        },
    }
