"""A conversation as a template writes it, and its tokens."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from tokviz import installed, settings
from tokviz.chat import pool
from tokviz.chat.sandbox.layout import Answer, Layout, Refusal
from tokviz.chat.sandbox.message_fields import FieldSpan
from tokviz.chat.sandbox.origins import Origin
from tokviz.chat.sanitizing import SANITIZE, control_tokens, sanitized
from tokviz.core.backends.offsets import Offsets
from tokviz.core.tokenization import Tokenization
from tokviz.core.tokenize import tokenize
from tokviz.core.tokenizer import Tokenizer
from tokviz.core.wrappers import named_templates
from tokviz.errors import TokvizError, check_type
from tokviz.findings import NotChecked, Place, Span
from tokviz.inputs.conversations import Conversation, Message
from tokviz.inputs.json_files import parse_json
from tokviz.lazy import cached_property
from tokviz.wording import listing, quote

_NAME = re.compile(r"default|tool_use|rag|[^{\n]+\.(jinja2?|j2|json|txt)")
_LIKE_A_CONFIG = re.compile(r'(?s)[^{]*\{\s*".*?(?<=")chat_template"\s*:')
_RESERVED = {
    *("messages", "conversations", "chat_template", "add_generation_prompt", "tools", "documents"),
    *("continue_final_message", "return_assistant_tokens_mask", "tokenize", "return_dict"),
    *("padding", "truncation", "max_length", "return_tensors"),
}


class NoTemplateError(TokvizError):
    """No conversation can be rendered with this tokenizer alone."""


class RefusedError(TokvizError):
    """The template gave no prompt for a conversation."""

    def __init__(self, *refusal: Any) -> None:
        self.refusal = Refusal(*refusal)
        super().__init__(self.refusal.problem, self.refusal.fix)


@dataclass(frozen=True)
class Request:
    conversation: Conversation
    template: str | None = None
    """A template's text, or the name of one of the tokenizer's."""
    add_generation_prompt: bool = False
    continue_final_message: bool = False
    asks_for_a_mask: bool = False
    """As a trainer does for the replies. transformers then does not sanitize by default."""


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

    @property
    def spans(self) -> list[FieldSpan]:
        """For a rule: where each text of the messages stands in the prompt."""
        if self.layout.spans is None:
            raise NotChecked(
                "What the template does with each text: it rewrites them too much to tell."
            )
        return self.layout.spans

    def calls(self) -> Iterator[tuple[int, Any, Any]]:
        """The message, the name and the arguments of each tool call."""
        for index, message in enumerate(self.messages):
            for call in message.get("tool_calls") or []:
                function = call["function"] if isinstance(call.get("function"), dict) else call
                yield index, function.get("name"), function.get("arguments")

    def origins_in(self, start: int, end: int) -> list[Origin]:
        return [at for at in self.layout.origins or [] if at.span[0] < end and start < at.span[1]]

    def line_at(self, position: int) -> int | None:
        """Of the template."""
        return next((origin.line for origin in self.origins_in(position, position + 1)), None)

    def place_in(self, index: int, span: Span | None = None) -> Place:
        return Place(f"message {index + 1}", span, message=index + 1)


@dataclass(frozen=True, eq=False, repr=False)
class Chat(Prompt):
    ids: list[int]
    offsets: Offsets
    sanitized: Tokenization | None = None
    """Its tokens, if a special token in a message was made plain text."""

    def tokens_in(self, start: int, end: int) -> range:
        """The tokens that overlap a span of the text."""
        return self.offsets.overlapping(start, end)

    def tagged_tokens(self, spans: list[Span]) -> Iterator[range]:
        """Those that the installed transformers takes to be within generation tags."""
        for start, end in spans:
            if installed.masks_by_overlap():
                yield self.tokens_in(start, end)
            elif first := self.tokens_in(start, start + 1):
                last = self.tokens_in(end - 1, end)
                yield range(first[0], last[0] + 1 if last and last[0] else len(self.ids))
            else:
                return

    @cached_property
    def tokens(self) -> Tokenization:
        return self.sanitized or tokenize(self.tokenizer, self.text, add_special_tokens=False)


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
    if not text.strip():
        raise TokvizError("The template's file is empty.", "Save it again.")
    try:
        config = parse_json(text, "The config")
    except TokvizError:
        if _LIKE_A_CONFIG.match(text):  # or the whole config would be taken for the template
            raise
        return text, None
    if not isinstance(config, dict):
        return text, None
    if not (named := named_templates(config.get("chat_template"))):
        raise TokvizError("This JSON file has no chat_template. Give chat_template.jinja.")
    name = "default" if "default" in named else next(iter(named))
    which = f", the one named {quote(name)}" if len(named) > 1 else ""
    return named[name], f"The template is the chat_template in that file{which}."


def render(tokenizer: Tokenizer, request: Request) -> Chat:
    return _rendered(tokenizer, request, job_for(tokenizer, request))


def prompt_tokens(tokenizer: Tokenizer, request: Request) -> Tokenization:
    """With no trace and no trial renderings, a new template takes a fifth of the time."""
    job = job_for(tokenizer, request) | {"wants_text_alone": True}
    return _rendered(tokenizer, request, job).tokens


def _rendered(tokenizer: Tokenizer, request: Request, job: dict[str, Any]) -> Chat:
    (chat,) = tokenized(tokenizer, [request], pool.lay_out([job]))
    if isinstance(chat, Refusal):
        raise RefusedError(*chat)
    return chat


def tokenized(
    tokenizer: Tokenizer, requests: list[Request], answers: list[Answer]
) -> list[Chat | Refusal]:
    good = [answer for answer in answers if isinstance(answer, Layout)]
    # With generation tags, the mask is transformers' own, and so must be the offsets.
    trimmed = any(layout.tagged is not None for layout in good)
    encoded = iter(
        tokenizer.backend.encode_with_offsets([layout.text for layout in good], trimmed=trimmed)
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
        return Refusal(error.problem, error.fix)
    offsets = Offsets(tokens.starts, tokens.ends)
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
    by_default = tokenizer.saved_settings.get(SANITIZE) and not request.asks_for_a_mask
    asked = request.conversation.variables.get(SANITIZE)
    return bool(by_default if asked is None else asked) and installed.can_sanitize()


def job_for(tokenizer: Tokenizer, request: Request) -> dict[str, Any]:
    conversation = request.conversation
    if reserved := sorted(_RESERVED & set(conversation.variables)):
        raise TokvizError(f"{listing(reserved)} cannot be a template variable.", "Leave it out.")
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
            {k: v for k, v in message.items() if v is not None} for message in conversation.messages
        ],
        "settings": {**tokenizer.roles, **conversation.variables, **extras},
        "variables": [
            name
            for name in conversation.variables
            if name != SANITIZE or not installed.can_sanitize()
        ],
        "control_tokens": control_tokens(tokenizer) if _sanitizes(tokenizer, request) else None,
        "prompt_messages": conversation.prompt_messages,
        "options": {
            "add_generation_prompt": request.add_generation_prompt,
            "continue_final_message": request.continue_final_message,
        },
    }
