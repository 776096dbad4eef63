"""A template with its settings, run in transformers' sandbox. Only the worker may use this."""

import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any, NamedTuple

from tokviz.chat.sandbox.message_fields import FieldSpan, Message, MessageField
from tokviz.chat.sandbox.origins import Trace
from tokviz.lazy import cached_property

GENERATION_TAG = re.compile(r"\{%[-+]?\s*generation\s*[-+]?%\}")


class Located(NamedTuple):
    text: str
    fields: list[MessageField]
    spans: list[FieldSpan] | None
    trace: Trace | None = None

    def after(self, field: int | None) -> str | None:
        """The template's own text from this field, or from the start, up to the next field."""
        if self.spans is None:
            return None
        edges = [FieldSpan(0, 0, -1), *self.spans, FieldSpan(len(self.text), 0, -1)]
        found = (
            [0] if field is None else [at for at, edge in enumerate(edges) if edge.field == field]
        )
        return self.text[edges[found[-1]].end : edges[found[-1] + 1].start] if found else None


@dataclass
class Template:
    source: str
    settings: dict[str, Any]
    """Tools, documents, special tokens and variables."""
    clock: Callable[[], float] = time.process_time
    deadline: float = float("inf")
    known: dict[object, Any] = field(default_factory=dict)
    """What has been learnt about this template, which holds for every conversation."""
    tails: dict[object, str | None] = field(default_factory=dict)
    """What it writes after a message. Kept for one request, so that no other's answer changes."""
    stand_ins: dict[object, Any] = field(default_factory=dict)
    """Layouts that hold nobody's text, by their roles."""

    @cached_property
    def has_tags(self) -> bool:
        return bool(GENERATION_TAG.search(self.source))

    def unread(self, names: list[str]) -> list[str]:
        """Those of these variables that the template never mentions."""
        from transformers.utils.chat_template_utils import _get_template_variables

        return [name for name in names if name not in _get_template_variables(self.source)]

    def is_out_of_time(self) -> bool:
        return self.clock() > self.deadline

    def run(self, messages: list[Message], **options: Any) -> tuple[str, list[tuple[int, int]]]:
        """The text, and with `return_assistant_tokens_mask` the spans of its generation tags."""
        from transformers.utils.chat_template_utils import render_jinja_template

        if self.is_out_of_time():
            raise TimeoutError
        texts, spans = render_jinja_template(
            [messages], chat_template=self.source, **self.settings | options
        )
        return texts[0], spans[0] if spans else []

    def sanitized(
        self, messages: list[Message], tokens: dict[str, list[str]], **options: Any
    ) -> tuple[str, list[tuple[int, int]]] | None:
        """The text, and where the input has control tokens in it. None if the input has none."""
        from transformers.utils import chat_template_utils as chats

        written = chats._get_template_literal_text(self.source)
        control = (*tokens["certain"], *filter(written.__contains__, tokens["if_written"]))
        any_token, marks = chats._get_control_token_patterns(control)
        inputs = {key: value for key, value in self.settings.items() if not key.endswith("_token")}
        marked, marked_inputs = chats.mark_control_tokens([messages, inputs], any_token)
        if (marked, marked_inputs) == (messages, inputs):
            return None
        pieces = [
            piece or "" for piece in marks.split(self.run(marked, **marked_inputs, **options)[0])
        ]
        edges = list(accumulate(map(len, pieces)))
        return "".join(pieces), list(zip(edges[::2], edges[1::2], strict=False))

    def attempt(self, messages: list[Message], **options: Any) -> str | None:
        """The text, or None if the template refuses, as some do for a part of a conversation."""
        try:
            return self.run(messages, **options)[0]
        except Exception:
            return None

    @cached_property
    def _compiled(self) -> Any:
        from transformers.utils.chat_template_utils import _compile_jinja_template

        compiled = _compile_jinja_template(self.source)
        compiled.globals = dict(compiled.globals)  # each rendering copies them, slowly if chained
        return compiled

    def prefix(self, messages: list[Message], is_prompted: bool) -> str | None:
        """`attempt` for plain texts, without transformers' copies of them."""
        if self.is_out_of_time():
            return None
        with suppress(Exception):
            render = self._compiled.render
            return str(render(self.settings, messages=messages, add_generation_prompt=is_prompted))
        return None

    def locate(self, messages: list[Message], text: str | None = None, **options: Any) -> Located:
        text = self.attempt(messages, **options) if text is None else text
        if text is None:
            return Located("", [], None)
        variables = {"tools": None, "documents": None, "add_generation_prompt": False}
        trace = Trace(self.source, messages, variables | self.settings | options)
        with suppress(Exception):  # it may depend on a value's very type
            if not self.is_out_of_time():
                trace.follow(text, is_cut=options.get("continue_final_message", False))
        return Located(text, trace.fields, trace.spans(), trace)
