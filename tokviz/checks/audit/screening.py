"""A cheap test picks the conversations that the rules must look at.

Rows that were filled in from one stand-in differ only in their texts. If nothing in those could
matter to a rule, what the rules say of the first such row holds for the others.
"""

import re
from collections.abc import Hashable, Iterable

from tokviz.chat.sandbox.layout import Layout
from tokviz.core.tokenizer import Tokenizer
from tokviz.examples.example import TRL_MAX_LENGTH, Example
from tokviz.examples.from_messages import FromMessages
from tokviz.examples.records import Record
from tokviz.findings import Outcomes

_MAY_MATTER = re.compile(r"<\S|\[[/{A-Z_]|&[#a-z]")
"""A marker, a printed list or an HTML entity. A rule that looks for other text adds it here."""
_ORDINARY_ROLES = {"system", "developer", "user", "assistant"}


class Screen:
    """For one batch."""

    def __init__(self, tokenizer: Tokenizer, records: Iterable[Record]) -> None:
        backend, self._tokenizer = tokenizer.backend, tokenizer
        self._controls = {*backend.added, *tokenizer.special_ids, *tokenizer.stop_ids}
        self._controls.add(-1 if backend.unknown_id is None else backend.unknown_id)
        triggers = [setting.trigger for setting in tokenizer.ignored if setting.trigger]
        self._signs = [_MAY_MATTER, tokenizer.special_pattern, *triggers]
        chats = (example.rendering for record in records for example in record.examples)
        self._drops_some = tokenizer.drops("".join(chat.text for chat in chats if chat)).any()
        self._own_controls: dict[int, list[int] | None] = {}
        self._known: dict[Hashable, Outcomes] = {}

    def outcomes(self, example: Example) -> Outcomes:
        if not (likeness := self._likeness(example)):
            return example.outcomes
        if likeness not in self._known:
            # Any other finding has its place in its own row.
            if any(
                finding.scope != "setup" and (finding.scope, finding.level) != ("batch", "note")
                for finding in example.findings
            ):
                return example.outcomes
            self._known[likeness] = example.outcomes
        return self._known[likeness]

    def _likeness(self, example: Example) -> Hashable | None:
        """Equal for examples of which the rules say the same. None if they must look at it."""
        if not isinstance(example, FromMessages) or example.media:
            return None
        chat, ids, mask = example.rendering, example.ids, example.trained
        if not (stand_in := chat.layout.stand_in) or mask is None:
            return None
        layout, texts = chat.layout, "\n".join([field.text for field in chat.layout.fields])
        if (
            len(ids) > (example.cut_at or len(ids))
            or example.other_ids not in (None, ids)
            or any(sign.search(texts) for sign in self._signs)
            or (self._drops_some and self._tokenizer.drops(chat.text).any())
            or list(filter(self._controls.__contains__, ids))
            != self._controls_in(example, stand_in)
        ):
            return None
        # A token across the edge of a reply, or of what is trained, depends on the text in it.
        spans = [*(reply[1:] for reply in layout.replies or []), *(layout.tagged or [])]
        edges = [edge for span in spans for edge in span]
        edges += [len(layout.prompt)] if layout.prompt else []
        before = chat.offsets.starts.searchsorted(edges)
        if (before != chat.offsets.ends.searchsorted(edges, "right")).any():
            return None
        # Whether the mask begins and ends at each.
        trained = mask.take([before - 1, before], mode="clip").tobytes()
        is_in_the_prompt = example.shared_prompt > before
        return (
            id(stand_in),
            trained,
            is_in_the_prompt.tobytes(),
            example.name,
            example.is_prompt,
            example.is_an_answer,
            example.trains_all,
            layout.unstable is None,
            len(ids) > TRL_MAX_LENGTH,
        )

    def _controls_in(self, example: FromMessages, stand_in: Layout) -> list[int] | None:
        """The template's own. None if its conversations cannot be told alike."""
        if id(stand_in) not in self._own_controls:
            roles = {message["role"] for message in example.rendering.messages}
            is_ordinary = roles <= _ORDINARY_ROLES and stand_in.spans and stand_in.spans[0].start
            (ids,) = self._tokenizer.backend.encode([stand_in.text])
            own = list(filter(self._controls.__contains__, ids))
            self._own_controls[id(stand_in)] = own if is_ordinary else None
        return self._own_controls[id(stand_in)]
