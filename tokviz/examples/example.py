"""One sequence as the model gets it. Every form of input becomes this, and rules see only this."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np

from tokviz.chat import stops
from tokviz.chat.render import Chat
from tokviz.core import published
from tokviz.core.characters import Flags, runs, shared_start
from tokviz.core.sequence import TokenSequence, TypedControl, known_max_length
from tokviz.core.tokenizer import Tokenizer
from tokviz.core.view import Picture, Shading, View, entries
from tokviz.examples.dialogues import Dialogue, Turn, dialogue_in, plain_turns
from tokviz.examples.labels import Task
from tokviz.examples.media import Media
from tokviz.examples.rules import EXAMPLE_RULES
from tokviz.examples.shading import by_mask, by_tag
from tokviz.findings import Finding, NotChecked, Outcomes, Place, Span, run
from tokviz.inputs.batches import Sample
from tokviz.lazy import cached_property
from tokviz.reader import for_reader
from tokviz.wording import plural, quote

TRL_MAX_LENGTH = 1_024


class Blocks(NamedTuple):
    """Rows that were cut from one stream, and so may begin and end anywhere."""

    size: int
    is_guess: bool


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Example(TokenSequence):
    """A builder's subclass supplies the text, and whatever it knows better than the IDs show."""

    tokenizer: Tokenizer
    ids: list[int]
    task: Task
    trained: Flags | None
    """Which tokens are in the loss. None if that is not known, or there are no labels."""
    name: str = ""
    """Its part of a row, such as "chosen", or its row of a batch."""
    is_prompt: bool = False
    """Whether the model is to go on from it, so that nothing need be trained."""
    is_batched: bool = False
    """Whether it is as a collator gave it. Otherwise a trainer has yet to cut it."""
    blocks: Blocks | None = None
    shared_prompt: int = 0
    """How many tokens it shares with the other answer of a pair, all of which DPO may mask."""
    rendering: Chat | None = None
    sample: Sample | None = None
    """The labels, the attention mask and the positions, if they were given."""
    media: Media | None = None
    other_ids: list[int] | None = None
    """Those of the published tokenizer.json, where they may be others."""

    is_an_example = True

    @property
    def has_labels(self) -> bool:
        return self.task != Task.NONE

    @property
    def is_a_block(self) -> bool:
        return self.blocks is not None

    @property
    def is_generated(self) -> bool:
        """Whether the model learns to write it."""
        return self.task in (Task.NEXT_TOKEN, Task.TARGET)

    @property
    def must_train(self) -> bool:
        return self.is_generated and not self.is_prompt

    @property
    def mask(self) -> Flags | None:
        """`trained`, for a rule."""
        return self.trained

    @property
    def first_trained(self) -> int | None:
        return int(self.trained.argmax()) if self.trained is not None and self.ids else None

    @property
    def given_mask(self) -> Flags | None:
        """The same, unless it was derived from the turns, and so cannot disagree with them."""
        return self.trained if self.dialogues and self.task == Task.NEXT_TOKEN else None

    @property
    def tag_count(self) -> tuple[int, int] | None:
        """How many words and how many tags it has, if it came as words."""
        return None

    @property
    def unread_variables(self) -> Sequence[str] | None:
        return self.rendering.layout.unread if self.rendering else None

    @property
    def cut_at(self) -> int | None:
        return None if self.is_batched else self.tokenizer.max_length

    @cached_property
    def padding(self) -> Flags:
        return np.zeros(len(self.ids), bool)

    @cached_property
    def documents(self) -> list[range]:
        """Without padding. Packing puts several in a row."""
        return [range(len(self.ids))] if self.ids else []

    @cached_property
    def dialogues(self) -> dict[range, Dialogue]:
        """The documents that are conversations, by the markers of the tokenizer's template."""
        if self.task not in (Task.NEXT_TOKEN, Task.NONE) or not self.tokenizer.is_causal:
            return {}
        found = {part: dialogue_in(self.tokenizer, self.ids, part) for part in self.documents}
        return {document: dialogue for document, dialogue in found.items() if dialogue}

    @cached_property
    def turns(self) -> list[Turn]:
        """The texts that the user gave, without what a template wrote around them."""
        turns: list[Turn] = []
        for document in self.documents or [range(0)]:
            dialogue = self.dialogues.get(document)
            turns += dialogue.turns if dialogue and dialogue.turns else self.turns_in(document)
        return turns

    def turns_in(self, document: range) -> list[Turn]:
        """Of one that is no conversation. Each stretch of labels is a reply to what precedes it."""

        def spelled(start: int, end: int) -> str:
            ids = (max(token_id, -1) for token_id in self.ids[start:end])
            return b"".join(self.tokenizer.token_bytes(ids)).decode(errors="replace")

        start, end = document.start, document.stop
        text = spelled(start, end)
        if self.task in (Task.SOURCE, Task.CLASSES):
            return [
                Turn("user", text, start, not self.tokenizer.special_pattern.sub("", text).strip())
            ]
        replies = [] if self.trained is None else runs(self.trained[start:end])
        if self.blocks or not (self.is_generated and replies):
            return [Turn("text", text, start)]
        turns, before = list[Turn](), start
        for first, last in replies:
            reply = start + first if first > 1 else start  # the first may be a BOS
            prompt, answer = spelled(before, reply), spelled(reply, start + last)
            if answer.strip() or not replies[1:]:
                turns += plain_turns(
                    self.tokenizer, prompt if prompt.strip() else None, answer, (before, reply)
                )
                before = start + last
        return [*turns, Turn("text", spelled(before, end), before)]

    @property
    def merges(self) -> list[int]:
        """Where in the text a reply begins inside a token."""
        return [
            int(self.tokens.starts[position]) + offset
            for dialogue in self.dialogues.values()
            for position, offset in dialogue.merges
        ]

    @property
    def second_stop(self) -> tuple[int, bool] | None:
        """Between whole texts it is usual. In a pair, its low probability swamps the answer's."""
        if self.trained is None or not self.documents or self.blocks or not self.is_generated:
            return None
        tokenizer, (start, end) = (
            self.tokenizer,
            (self.documents[-1].start, self.documents[-1].stop),
        )
        if end - start < 3 or self.trained[start + 1 : end].all() or not self.trained[end - 1]:
            return None
        first, between, second = self.ids[end - 3 : end]
        is_twice = stops.is_stop(tokenizer, first) and stops.is_stop(tokenizer, second)
        is_apart = is_twice and tokenizer.token_bytes([between])[0].isspace()
        return (end - 1, self.shared_prompt > 0) if is_apart else None

    @property
    def skipped_in_replies(self) -> list[int]:
        replies = (reply for found in self.dialogues.values() for reply in found.replies)
        return self._skipped_in(range(reply.start, reply.end) for reply in replies)

    def _skipped_in(self, replies: Iterable[range]) -> list[int]:
        """A parser looks for the tags around a call, a channel or the reasoning."""
        tags = stops.parsers_tags(self.tokenizer)
        return [at for reply in replies for at in reply if self.ids[at] in tags] if tags else []

    @property
    def typed_controls(self) -> list[TypedControl]:
        fix = "Remove it. If it is a template's own marker, that was applied twice: apply it once."
        return [
            TypedControl(
                turn.controls, self.place_in(turn, turn.controls[0]), fix, turn.may_be_meant
            )
            for turn in self.turns
            if turn.controls and not self.tokenizer.backend.splits_special
        ]

    @property
    def overlong(self) -> list[range] | None:
        """A causal model's own limit is seldom the one at which a trainer cuts."""
        tokenizer, limit = self.tokenizer, self.tokenizer.max_length
        if self.is_batched and limit is None:
            return None
        is_exact = self.is_batched or tokenizer.is_max_length_given or not tokenizer.is_causal
        limit = known_max_length(tokenizer) if is_exact else limit
        if found := [part for part in self.documents if limit and len(part) > limit]:
            return found
        if self.media:
            raise NotChecked(
                "The length with images, videos or sounds: a processor adds their tokens. Check "
                "the trainer, which has them."
            )
        if not is_exact and len(self.ids) > TRL_MAX_LENGTH:
            how = for_reader(
                python="as max_length=", command="with --max-length", page="in the sidebar"
            )
            raise NotChecked(
                f"Whether rows over {TRL_MAX_LENGTH:,} tokens are cut off: TRL cuts there by "
                f"default. Give your trainer's maximum length, {how}."
            )
        return []

    @property
    def published_ids(self) -> list[int] | None:
        if not (self.is_encoded and published.has_two_engines(self.tokenizer)):
            return None
        return (published.other_engine(self.tokenizer) and self.other_ids) or self.ids

    def may_be_cut(self, document: range) -> bool:
        """Whether it may end anywhere. Only the last of a stream's blocks is shorter."""
        return self.blocks is not None and len(document) >= self.blocks.size

    def place_of(self, span: Span) -> Place:
        return Place(f"character {span[0] + 1:,}", span)

    def place_in(self, turn: Turn, excerpt: str = "") -> Place:
        if not self.ids:
            return Place("the text")
        position = min(turn.start, len(self.ids) - 1)
        start = self.tokens.text.find(excerpt, self.span_of(position)[0]) if excerpt else -1
        return (
            self.place_of((start, start + len(excerpt))) if start >= 0 else self.place_at(position)
        )

    @cached_property
    def outcomes(self) -> Outcomes:
        return run(EXAMPLE_RULES, self)

    @property
    def findings(self) -> list[Finding]:
        return self.outcomes.findings

    @property
    def shading(self) -> Shading | None:
        if any(self.tags):
            return by_tag(self.tags)
        return None if self.trained is None else by_mask(self.trained)

    @property
    def picture(self) -> Picture:
        return Picture(self.tokens, self.name, self.shading)

    def view(self) -> View:
        return View(self.headline, entries(self.findings), [self.picture], self.preview)

    @property
    def headline(self) -> str:
        return plural(len(self.ids), "ID")

    @property
    def preview(self) -> str:
        return quote(self.text, 80)


def after_the_prompt(ids: list[int], prompt_ids: list[int]) -> Flags:
    """TRL's mask of a completion: all that follows the tokens which the prompt alone has too."""
    return np.arange(len(ids)) >= shared_start(np.array(prompt_ids), np.array(ids))


def published_rows(
    tokenizer: Tokenizer, texts: list[str], *, is_whole: bool
) -> Sequence[list[int] | None]:
    """For `other_ids`. With `is_whole` they have what the tokenizer adds around a text."""
    if tokenizer.published is None:
        return [None] * len(texts)
    other, in_doubt = tokenizer.published.tokenizer, published.may_differ_on(tokenizer, texts)
    encode = other.encode_whole if is_whole else other.backend.encode
    rows = iter(encode(list(compress(texts, in_doubt))))
    return [next(rows) if is_in_doubt else None for is_in_doubt in in_doubt]
