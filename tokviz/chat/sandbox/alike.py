"""The layout of a conversation, from that of one with the same roles.

If putting its texts in the place of the other's gives its own prompt, then the template wrote the
same around both. So a dataset's row takes one rendering, where a first one takes several.
"""

from bisect import bisect_right
from itertools import accumulate

from tokviz.chat.sandbox.layout import Layout
from tokviz.chat.sandbox.message_fields import TAG, FieldSpan, Message
from tokviz.chat.sandbox.turns import ReplySpan

_PLAIN = {"role", "content"}


def pattern_of(messages: list[Message]) -> tuple[str, ...] | None:
    """None unless each message is one text. Its ends count, as a template may trim them."""
    texts = [message.get("content") for message in messages if message.keys() == _PLAIN]
    if len(texts) < len(messages) or not all(
        type(text) is str and not TAG.search(text) for text in texts
    ):
        return None
    return tuple(f"{message['role']} {_ends(message['content'])}" for message in messages)


def _ends(text: str) -> str:
    ink = text.strip()
    return text.replace(ink, "x", 1) if ink else text


def like(known: Layout, messages: list[Message], text: str) -> Layout | None:
    inks = [(at, ink) for at, message in enumerate(messages) if (ink := message["content"].strip())]
    if known.spans is None or [span.field for span in known.spans] != list(range(len(inks))):
        return None
    if len(known.fields) != len(inks):
        return None
    ends = [span.end for span in known.spans]
    parts = [known.text[: known.spans[0].start]] if inks else [known.text]
    for (_, ink), end, following in zip(inks, ends, [*known.spans[1:], None], strict=False):
        parts += ink, known.text[end : following and following.start]
    if "".join(parts) != text:
        return None
    growths = (
        len(ink) - (end - start)
        for (_, ink), (start, end, _) in zip(inks, known.spans, strict=True)
    )
    shifts = [0, *accumulate(growths)]

    def moved(position: int) -> int:
        return position + shifts[bisect_right(ends, position)]

    return known._replace(
        text=text,
        fields=[
            field._replace(text=ink) for field, (_, ink) in zip(known.fields, inks, strict=True)
        ],
        spans=[FieldSpan(moved(start), moved(end), field) for start, end, field in known.spans],
        replies=known.replies
        and [ReplySpan(at, moved(start), moved(end)) for at, start, end in known.replies],
        strays=[
            stray._replace(start=moved(stray.start), end=moved(stray.end)) for stray in known.strays
        ],
        injected=[(moved(start), moved(end)) for start, end in known.injected],
    )
