"""What the worker learns about one conversation: all that needs the template, and no tokens."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import regex

from tokviz.chat.sandbox.message_fields import FieldSpan, Message, MessageField
from tokviz.chat.sandbox.origins import Origin, Stray
from tokviz.chat.sandbox.template import Located, Template
from tokviz.chat.sandbox.turns import (
    MARKER,
    ReplySpan,
    assistant_turns,
    next_role_marker,
    probe,
    prompted,
    remembered,
    shared,
    without_thinking,
)

_MOST_PREFIXES = 12
_HEADER = regex.compile(
    r"\s*(?:(?:system|developer|user|assistant|model)\b:?\s*)?", regex.IGNORECASE
)
_PROSE = regex.compile(
    r"\p{L}{2}[,:]? +[\p{L}\p{N}]+\W|[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]{5}"
)


class Habits(NamedTuple):
    """What holds for the template, whatever the conversation."""

    markers: list[str]
    next_role_marker: str | None
    without_thinking: str
    prompted: str
    with_a_system_message: str


class Layout(NamedTuple):
    text: str
    tagged: list[tuple[int, int]] | None = None
    """The spans of the generation tags, if the template has them."""
    fields: list[MessageField] = []  # noqa: RUF012
    spans: list[FieldSpan] | None = None
    replies: list[ReplySpan] | None = None
    injected: Sequence[tuple[int, int]] = ()
    ignored: Sequence[str] = ()
    """Which of `tools` and `documents` make no difference."""
    unstable: tuple[int, int, str] | None = None
    """A number of messages whose rendering is no prefix of this: where it parts, and its rest."""
    habits: Habits = Habits([], None, "", "", "")
    ran_out_of_time: bool = False
    origins: list[Origin] | None = None
    """None if no map could be made, or none was asked for."""
    branches: Sequence[tuple[int, bool]] = ()
    """With `origins`: each run of the template's statements, and whether it was reached."""
    strays: Sequence[Stray] = ()
    lost: Sequence[tuple[str, str]] = ()
    """The path and the text of what is left out of the tools, the documents and the calls."""
    prompt: str | None = None
    """For a prompt and a completion: the prompt alone, with the generation prompt."""
    unread: Sequence[str] = ()
    """The variables that were given, and that the template never reads."""
    typed: Sequence[tuple[int, int]] = ()
    """Where the input spells out a control token that is to be sanitized."""
    stand_in: "Layout | None" = None
    """The one that it was filled in from. Those that share it differ only in their texts."""

    def without_origins(self) -> "Layout":
        """Nobody looks at those of a dataset's rows."""
        return self._replace(origins=None, branches=())

    @classmethod
    def from_json(cls, values: list[Any]) -> "Layout":
        layout = cls(*values)
        return layout._replace(
            fields=[MessageField(*values) for values in layout.fields],
            spans=layout.spans and [FieldSpan(*values) for values in layout.spans],
            replies=layout.replies and [ReplySpan(*values) for values in layout.replies],
            habits=Habits(*layout.habits),
            origins=layout.origins
            and [Origin.from_json(list(values)) for values in layout.origins],
            strays=[Stray(*values) for values in layout.strays],
        )


class Refusal(NamedTuple):
    """Why a template gave no prompt."""

    problem: str
    fix: str
    cause: str = "failure"
    """Or "syntax", or "intent" if the template raised the error on purpose."""
    line: int | None = None


Answer = Layout | Refusal


def lay_out(
    template: Template, messages: list[Message], rendered: Layout, **options: Any
) -> Layout:
    """`rendered` holds what one rendering tells."""
    text = rendered.text
    whole = template.locate(messages, text, **options)
    assert whole.trace
    replies = assistant_turns(template, messages, whole)
    if template.is_out_of_time():  # some of its renderings may have been cut short
        replies = None
    extras = [name for name in ("tools", "documents") if template.settings.get(name)]
    without: dict[str, Any] = dict.fromkeys(extras)
    bare = template.locate(messages, **options | without) if extras else whole
    # Before a reply, a trainer and a server both render with the generation prompt.
    prefixes = (
        (count, template.attempt(messages[:count], add_generation_prompt=is_prompted))
        for count, is_prompted in stopping_places(messages)
    )
    return rendered._replace(
        fields=whole.fields,
        spans=whole.spans,
        replies=replies,
        injected=list(_injected(text, messages, bare)),
        ignored=[
            name for name in extras if template.attempt(messages, **options | {name: None}) == text
        ],
        unstable=instability(text, prefixes),
        habits=remembered(template, "habits", lambda: _habits(template)),
        ran_out_of_time=template.is_out_of_time(),
        origins=whole.trace.origins,
        branches=whole.trace.branches,
        strays=list(whole.trace.strays),
        lost=whole.trace.lost,
    )


def _injected(text: str, messages: list[Message], bare: Located) -> Iterator[tuple[int, int]]:
    """Prose of the template's own. What it writes about tools was asked for, and is left out."""
    if bare.spans is None:
        return
    owners = [messages[bare.fields[span.field].message] for span in bare.spans]
    uses_tools = [
        False,
        *("tool_calls" in owner or owner["role"] == "tool" for owner in owners),
        False,
    ]
    ends = [0, *(span.end for span in bare.spans)]
    starts = [*(span.start for span in bare.spans), len(bare.text)]
    for index, (start, end) in enumerate(zip(ends, starts, strict=True)):
        if uses_tools[index] or uses_tools[index + 1] or not _PROSE.search(bare.text, start, end):
            continue
        for stretch in MARKER.split(bare.text[start:end]):
            prose = _HEADER.sub("", stretch, count=1).rstrip()
            found = text.find(prose, start if bare.text is text else 0)
            if found >= 0 and _PROSE.search(f"{prose} "):
                yield found, found + len(prose)


def stopping_places(messages: list[Message]) -> Iterator[tuple[int, bool]]:
    """After how many messages the conversation could end, and whether a reply follows there."""
    for count in range(max(len(messages) - _MOST_PREFIXES, 1), len(messages)):
        last, following = messages[count - 1]["role"], messages[count]["role"]
        if last not in ("system", "developer") and not last == following == "tool":
            yield count, following == "assistant"


def instability(
    text: str, prefixes: Iterable[tuple[int, str | None]]
) -> tuple[int, int, str] | None:
    for count, earlier in prefixes:
        if earlier is not None and not text.startswith(earlier):
            common = len(shared(earlier, text))
            return count, common, earlier[common : common + 80]
    return None


def _habits(template: Template) -> Habits:
    exchange = template.attempt(probe(template)[:2], tools=None, documents=None) or ""
    markers = list(dict.fromkeys(MARKER.findall(exchange)))
    question = probe(template)[0]
    instructed = template.attempt([question | {"role": "system"}, question]) or ""
    return Habits(
        markers,
        next_role_marker(template),
        without_thinking(template),
        prompted(template),
        instructed,
    )
