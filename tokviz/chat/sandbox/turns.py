"""Where each assistant turn begins and ends, in a template with no generation tags.

A turn begins where the generation prompt would have ended, and runs through its end-of-turn
marker. Both are read from the template's own text right beside a located field, so it does not
matter whether earlier turns change. With the fields `Hi` and `Yes`:

    the whole prompt        <|user|>Hi<|end|><|bot|>Yes<|end|><|user|>…
    1 message, prompted     <|user|>Hi<|end|><|bot|>
    2 messages              <|user|>Hi<|end|><|bot|>Yes<|end|>

After `Hi`, the first two share `<|end|><|bot|>`, so the turn starts there. After `Yes`, the first
and the third share `<|end|>`. That is a stop marker, so the turn is `Yes<|end|>`.
"""

import re
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import NamedTuple, TypeVar

from tokviz.chat.sandbox.message_fields import FieldSpan, Message
from tokviz.chat.sandbox.template import Located, Template

MARKER = re.compile(r"<[^<>\s]{1,40}>|\[/?[A-Z_]{2,30}\]")

_ATOM = re.compile(rf"{MARKER.pattern}|\w+|.", re.DOTALL)

T = TypeVar("T")


class ReplySpan(NamedTuple):
    message: int
    start: int
    end: int


class _UndeterminedError(Exception):
    pass


def assistant_turns(
    template: Template, messages: list[Message], whole: Located
) -> list[ReplySpan] | None:
    if whole.spans is None:
        return None
    try:
        return list(_Reader(template, messages, whole, whole.spans).turns())
    except _UndeterminedError:
        return None


def shared(a: str, b: str) -> str:
    """The common start, in whole markers and words: `<think>` and `</think>` share nothing."""
    end = 0
    for one, other in zip(_ATOM.finditer(a), _ATOM.finditer(b), strict=False):
        if one[0] != other[0]:
            break
        end = one.end()
    return a[:end]


def _end_of_prompt(prompt: str, closing: str, gap: str) -> int | None:
    """Where in `gap` the generation prompt ends. None if the reply does not begin with it.

    `prompt` closes the message before, as `closing` does, and then opens the reply. A template may
    close a message differently once another follows, so the opening may have to be searched for.
    """
    opening = prompt[len(shared(prompt, closing)) :].lstrip()
    start = len(prompt) - len(opening)
    if not gap.startswith(prompt[:start]):
        starts = [atom.start() for atom in _ATOM.finditer(gap)]
        start = max(starts, key=lambda at: (len(shared(opening, gap[at:])), at), default=0)
    matched = shared(opening, gap[start:])
    rest = opening[len(matched) :].strip()
    # A prompt may go on to open a block, such as <think>, that this reply does not have.
    if matched.strip() and (not rest or MARKER.match(rest)):
        return start + len(matched)
    return None


def remembered(template: Template, key: object, work: Callable[[], T]) -> T:
    if key not in template.known:
        template.known[key] = work()
    known: T = template.known[key]
    return known


def probe(template: Template) -> list[Message]:
    """A question, a reply and a question, with content in the form that this template takes."""

    def choose() -> list[Message]:
        plain, parts = (
            [{"role": role, "content": content} for role in ("user", "assistant", "user")]
            for content in ("x", [{"type": "text", "text": "x"}])
        )
        return plain if template.locate(plain[:2]).spans else parts

    return remembered(template, "probe", choose)


def _stops(template: Template) -> set[str]:
    """The markers that end a plain reply, in the middle of a conversation and at its end."""
    question, final, middle = (
        template.locate(probe(template)[:count]).after(field)
        for count, field in ((1, 0), (2, 1), (3, 1))
    )
    # Some templates always end in the generation prompt, after a question and after a reply.
    trailer = MARKER.split(question or "", maxsplit=1)[1:]
    final = (final or "").removesuffix("".join(trailer))
    middle = final if middle is None else middle
    stops = MARKER.findall(shared(final, middle))[-1:]
    if not stops:
        in_middle = MARKER.findall(middle)  # the last of these begins the user's turn
        stops = MARKER.findall(final)[:1] + (
            in_middle[:1] if final.strip() and in_middle[1:] else []
        )
    eos = template.settings.get("eos_token")
    return {*stops, eos} if isinstance(eos, str) and eos else set(stops)


def next_role_marker(template: Template) -> str | None:
    """The marker of the user's role, if nothing else stands between a reply and the next turn."""
    located = template.locate(probe(template))
    before, after = ((located.after(field) or "").strip() for field in (0, 1))
    return after if MARKER.fullmatch(after) and after not in before else None


def prompted(template: Template, **options: bool) -> str:
    """A question, and the generation prompt."""
    return template.attempt(probe(template)[:1], add_generation_prompt=True, **options) or ""


def without_thinking(template: Template) -> str:
    """What `enable_thinking=False` adds to the end of the generation prompt."""
    usual, without = prompted(template), prompted(template, enable_thinking=False)
    return without.removeprefix(usual) if without.startswith(usual) else ""


class _Reader(NamedTuple):
    template: Template
    messages: list[Message]
    whole: Located
    spans: list[FieldSpan]

    def turns(self) -> Iterator[ReplySpan]:
        owners = [self.whole.fields[span.field].message for span in self.spans]
        runs: dict[int, list[list[int]]] = {}
        for owner, group in groupby(range(len(owners)), owners.__getitem__):
            runs.setdefault(owner, []).append(list(group))
        before = -1  # the last span of the messages so far
        for index, message in enumerate(self.messages):
            own = runs.get(index, [])
            if message["role"] == "assistant" and index > 0 and not own:
                yield from self.turn(index, self.start(index, before), before)
            elif message["role"] == "assistant":
                # A template may put tool results inside the turn, which then has several runs.
                for run in own:
                    start = (
                        self.start(index, run[0] - 1) if run is own[0] else self.spans[run[0]].start
                    )
                    yield from self.turn(index, start, run[-1])
            before = max(before, own[-1][-1]) if own else before

    def gap(self, at: int) -> tuple[int, str]:
        """The start and the text of what the template writes after the span `at`."""
        start = self.spans[at].end if at >= 0 else 0
        end = self.spans[at + 1].start if at + 1 < len(self.spans) else len(self.whole.text)
        return start, self.whole.text[start:end]

    def tail(
        self, at: int, count: int, ask: Callable[[list[Message], int | None], str | None]
    ) -> str | None:
        """What follows the span `at` when the conversation stops after `count` messages."""
        field = self.spans[at].field if at >= 0 else None
        # The answer depends on no more than the roles since that field, and the template's text.
        owner = self.whole.fields[field].message if field is not None else 0
        roles = tuple(message["role"] for message in self.messages[owner:count])
        key = ask.__name__, roles, self.gap(at)[1]
        if key not in self.template.tails:
            self.template.tails[key] = ask(self.messages[:count], field)
        return self.template.tails[key]

    def prompt(self, earlier: list[Message], field: int | None) -> str | None:
        """What the generation prompt writes, if the template has one for this place."""
        prompted = self.template.locate(earlier, add_generation_prompt=True).after(field)
        return (
            prompted if earlier and prompted != self.template.locate(earlier).after(field) else None
        )

    def header(self, earlier: list[Message], field: int | None) -> str | None:
        """What stands before a plain reply. A last space belongs to the reply's first word."""
        before = self.template.locate([*earlier, probe(self.template)[1]]).after(field)
        return before and before.rstrip(" ")

    def closing(self, so_far: list[Message], field: int | None) -> str | None:
        return self.template.locate(so_far).after(field)

    def start(self, index: int, at: int) -> int:
        offset, gap = self.gap(at)
        prompt = self.tail(at, index, self.prompt)
        closing = self.tail(at, index, self.closing) or ""
        if prompt and (end := _end_of_prompt(prompt, closing, gap)) is not None:
            return offset + end
        header = self.tail(at, index, self.header)
        if header is None:
            raise _UndeterminedError
        # With no generation prompt, the turn before may write all of the header, and a last space.
        written = len(closing) if index and gap.startswith(closing) else 0
        return offset + max(len(shared(header, gap)), written)

    def turn(self, index: int, start: int, at: int) -> Iterator[ReplySpan]:
        offset, gap = self.gap(at)
        closing = self.tail(at, index + 1, self.closing)
        own = len(shared(closing, gap)) if closing is not None else len(gap)
        stops = remembered(self.template, "stops", lambda: _stops(self.template))
        # The stop is in the turn's own text, or right after it if a last turn would differ.
        reach = len(gap) - len(gap[own:].lstrip())
        found = [(gap.find(stop, max(start - offset, 0)), stop) for stop in stops]
        ends = [position + len(stop) for position, stop in found if 0 <= position <= reach]
        # What a last turn has from here on. Some templates write a call's ID only in earlier turns.
        rest = (closing or "")[own:]
        if not ends and MARKER.sub("", rest).strip():
            ends = [place + len(stop) for place, stop in found if place >= 0 and stop in rest]
            if not ends:
                raise _UndeterminedError
        if not ends and closing is None and gap.strip():
            raise _UndeterminedError
        end = offset + min(ends, default=len(gap[:own].rstrip()))
        if end > start:
            yield ReplySpan(index, start, end)
