"""A chat template as Ollama takes it, for system, user and assistant messages. It has no tools."""

import json
from contextlib import suppress

from tokviz.chat.render import Request, render
from tokviz.core.tokenizer import Tokenizer
from tokviz.errors import TokvizError
from tokviz.inputs.conversations import Conversation

_TEXT = "Text0"
_IS_LAST = "eq (len (slice $.Messages $i)) 1"


def go_template(base: Tokenizer, *, has_own_bos: bool) -> str | None:
    """None if the template does more than put its own text around each message."""
    try:
        start, after_question, after_reply, end = _own_texts(base, "user assistant user")
    except (TokvizError, ValueError):
        return None

    def literal(text: str, is_first: bool = False) -> str:
        bos = base.roles.get("bos_token", "") if is_first and has_own_bos else ""
        return f"{{{{ {json.dumps(text.removeprefix(bos), ensure_ascii=False)} }}}}"

    head = literal(start, True)
    with suppress(TokvizError, ValueError):  # it takes no system message
        before, after, _ = _own_texts(base, "system user")
        system = f"{literal(before, True)}{{{{ .System }}}}{literal(after)}"
        head = f"{{{{ if .System }}}}{system}{{{{ else }}}}{head}{{{{ end }}}}"
    question = (
        f"{{{{ if {_IS_LAST} }}}}{literal(end)}{{{{ else }}}}{literal(after_question)}{{{{ end }}}}"
    )
    return (
        f"{head}{{{{ range $i, $m := .Messages }}}}"
        f'{{{{ if eq .Role "user" }}}}{{{{ .Content }}}}{question}'
        f'{{{{ else if eq .Role "assistant" }}}}{{{{ .Content }}}}{literal(after_reply)}'
        "{{ end }}{{ end }}"
    )


def _own_texts(base: Tokenizer, roles: str) -> list[str]:
    messages = [{"role": role, "content": _TEXT} for role in roles.split()]
    prompt = render(base, Request(Conversation(messages), add_generation_prompt=True))
    return prompt.text.split(_TEXT)
