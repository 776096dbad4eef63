"""The layout of a conversation, from that of a stand-in with the same roles, whose texts are `x`.

If its own texts in the place of those give its prompt and each of its prefixes, then the template
wrote the same around both. So a dataset's row needs no trace and no trial renderings.
"""

from bisect import bisect_right
from collections.abc import Callable
from contextlib import suppress
from itertools import accumulate, chain
from typing import Any, NamedTuple

from tokviz.chat.sandbox.layout import Layout, instability, lay_out, stopping_places
from tokviz.chat.sandbox.message_fields import TAG, FieldSpan, Message, MessageField
from tokviz.chat.sandbox.template import Located, Template
from tokviz.chat.sandbox.turns import ReplySpan

Gaps = list[str]
"""What the template writes before, between and after the texts."""

_PLAIN = {"role", "content"}
_MOST_STAND_INS = 300


class StandIn(NamedTuple):
    layout: Layout
    gaps: Gaps
    prompt: Gaps | None
    prefixes: list[tuple[int, bool, Gaps | None]]
    """At each stopping place. None if the template refuses to stop there."""

    def filled_with(self, messages: list[Message]) -> Layout:
        known, inks = self.layout, _inks(messages)
        text, moved = _filled(self.gaps, inks), self._mover(inks)
        prefixes = ((count, _filled(gaps, inks)) for count, _, gaps in self.prefixes if gaps)
        return known._replace(
            text=text,
            tagged=self._tagged(inks),
            prompt=_filled(self.prompt, inks) if self.prompt else None,
            fields=[
                MessageField(message, kind, ink, path, line)
                for (message, kind, _, path, line), ink in zip(known.fields, inks, strict=True)
            ],
            spans=[FieldSpan(moved(a), moved(b), field) for a, b, field in known.spans or []],
            replies=known.replies
            and [ReplySpan(at, moved(a), moved(b)) for at, a, b in known.replies],
            strays=[s._replace(start=moved(s.start), end=moved(s.end)) for s in known.strays],
            injected=[(moved(start), moved(end)) for start, end in known.injected],
            unstable=known.unstable and instability(text, prefixes),
            stand_in=known,
        )

    def fits(self, template: Template, messages: list[Message], rendered: Layout) -> bool:
        inks = _inks(messages)
        return (
            rendered.text == _filled(self.gaps, inks)
            and rendered.prompt == (self.prompt and _filled(self.prompt, inks))
            and rendered.tagged == self._tagged(inks)
            and all(
                template.prefix(messages[:count], is_prompted) == (gaps and _filled(gaps, inks))
                for count, is_prompted, gaps in self.prefixes
            )
        )

    def _tagged(self, inks: list[str]) -> list[tuple[int, int]] | None:
        if not self.layout.tagged:
            return self.layout.tagged
        moved = self._mover(inks)
        return [(moved(start), moved(end)) for start, end in self.layout.tagged]

    def _mover(self, inks: list[str]) -> Callable[[int], int]:
        """From a position in the stand-in's prompt to the same in the conversation's."""
        ends = [span.end for span in self.layout.spans or []]
        shifts = [0, *accumulate(len(ink) - 1 for ink in inks)]
        return lambda position: position + shifts[bisect_right(ends, position)]


def stand_in_for(
    template: Template, job: dict[str, Any], render: Callable[[list[Message]], Layout]
) -> StandIn | None:
    """`render` gives the text of some messages, as the job asks for it."""
    pattern = []
    for message in job["messages"]:
        text = message.get("content")
        if message.keys() != _PLAIN or type(text) is not str or TAG.search(text):
            return None
        # The ends of a text count, as a template may trim them.
        ink = text.strip()
        pattern.append((message["role"], text.replace(ink, "x", 1) if ink else text))
    key = *pattern, *job["options"].values(), job.get("prompt_messages"), *job["variables"]
    if key not in template.stand_ins:
        if len(template.stand_ins) >= _MOST_STAND_INS:
            template.stand_ins.clear()
        messages, found = [{"role": role, "content": text} for role, text in pattern], None
        with suppress(Exception):  # the template may refuse a text of one letter
            found = _stand_in(template, messages, render(messages), job)
        if template.is_out_of_time():
            return None
        template.stand_ins[key] = found
    known: StandIn | None = template.stand_ins[key]
    return known


def _stand_in(
    template: Template, messages: list[Message], rendered: Layout, job: dict[str, Any]
) -> StandIn | None:
    def gaps_of(count: int, is_prompted: bool) -> Gaps | None:
        return _gaps(template.locate(messages[:count], add_generation_prompt=is_prompted))

    layout = lay_out(template, messages, rendered, **job["options"]).without_origins()
    if not (gaps := _gaps(Located(layout.text, layout.fields, layout.spans))):
        return None
    prompt = gaps_of(count, True) if (count := job.get("prompt_messages")) else None
    prefixes = [(*place, gaps_of(*place)) for place in stopping_places(messages)]
    return StandIn(layout, gaps, prompt, prefixes)


def _gaps(located: Located) -> Gaps | None:
    """None unless each text is written once, as it is, and in its order."""
    text, spans, count = located.text, located.spans, len(located.fields)
    if spans is None or [(at, text[a:b]) for a, b, at in spans] != list(enumerate("x" * count)):
        return None
    edges = [0, *(edge for span in spans for edge in span[:2]), len(text)]
    return [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]


def _inks(messages: list[Message]) -> list[str]:
    return [ink for message in messages if (ink := message["content"].strip())]


def _filled(gaps: Gaps, inks: list[str]) -> str:
    return "".join(chain.from_iterable(zip(gaps[:-1], inks, strict=False))) + gaps[-1]
