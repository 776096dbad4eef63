"""Examples from rows of IDs, with the labels and the masks that came beside them."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from tokviz.chat import stops
from tokviz.core.characters import Flags, Ints, runs, shared_start
from tokviz.core.decoding import Decoded, decode
from tokviz.core.kinds import IGNORED_ID
from tokviz.core.tokenization import Tokenization
from tokviz.core.tokenizer import Tokenizer
from tokviz.core.view import Picture, Shading, Tone
from tokviz.examples.blocks import blocks_in
from tokviz.examples.example import Example
from tokviz.examples.labels import Task, Use, shift_of, tasks_of, uses
from tokviz.examples.shading import by_tag
from tokviz.findings import NotChecked, Place, Span
from tokviz.inputs.batches import Sample
from tokviz.lazy import cached_property
from tokviz.wording import quote

_SHORTEST_PADDING = 2
_USES = {
    Use.TRAINED: ("trained on", Tone.GREEN),
    Use.OTHER_LABEL: ("trained, with another ID as its label", Tone.AMBER),
    Use.NOT_TRAINED: ("masked from the loss", Tone.GREY),
    Use.ATTENDED: ("attended to", Tone.BLUE),
    Use.NOT_ATTENDED: ("masked from attention", Tone.VIOLET),
}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FromIds(Example):
    sample: Sample
    uses: Ints | None
    """The `Use` of each token, if labels or an attention mask came with the IDs."""
    skip_special_tokens: bool = False

    is_encoded = False

    @cached_property
    def decoded(self) -> Decoded:
        return decode(self.tokenizer, self.ids, skip_special_tokens=self.skip_special_tokens)

    @property
    def text(self) -> str:
        return self.decoded.text

    @cached_property
    def tokens(self) -> Tokenization:
        """As they were before a masked-LM collator put in masks and random tokens."""
        if self.task != Task.MASKED_TOKEN or self.sample.labels is None or self.trained is None:
            return self.decoded.tokens
        return decode(self.tokenizer, np.where(self.trained, self.sample.labels, self.ids)).tokens

    @property
    def _rests_on_a_guess(self) -> bool:
        """Whether the labels look like a causal model's, and we only guessed that it is none."""
        tokenizer, labels = self.tokenizer, self.sample.labels
        if tokenizer.declared_kind or tokenizer.is_causal or labels is None:
            return False
        return self.task == Task.NEXT_TOKEN or labels == self.ids or bool(shift_of(self.sample))

    @property
    def is_generated(self) -> bool:
        is_continued = self.task == Task.NEXT_TOKEN and self.tokenizer.is_causal
        return self.task == Task.TARGET or is_continued or self._rests_on_a_guess

    @property
    def must_train(self) -> bool:
        """A short row of a masked language model may have had no token masked, by chance."""
        is_labelled = bool(self.sample.labels) and self.task in (Task.CLASSES, Task.NEXT_TOKEN)
        return self.is_generated or is_labelled

    @property
    def mask(self) -> Flags | None:
        if self._rests_on_a_guess:
            raise NotChecked(
                "The labels as a causal model's: no config.json says that this is one. Load the "
                "tokenizer from a folder that has that file."
            )
        return self.trained

    @cached_property
    def tags(self) -> list[str | None]:
        labels = self.sample.labels if self.task == Task.CLASSES else None
        name = self.tokenizer.label_name
        return [None if label == IGNORED_ID else name(label) for label in labels or []]

    @cached_property
    def padding(self) -> Flags:
        if self.task == Task.TARGET and IGNORED_ID in self.ids:
            is_ignored: Flags = np.equal(self.ids, IGNORED_ID)
            return is_ignored
        if self.sample.attention_mask is not None:
            return ~np.array(self.sample.attention_mask, bool)
        tokenizer = self.tokenizer
        is_pad: Flags = np.array(self.ids, np.int64) == tokenizer.padding_id
        if tokenizer.padding_id is None or not stops.is_stop(tokenizer, tokenizer.padding_id):
            return is_pad
        # Where a stop token pads, only a run of it at either end of the row is padding.
        leading, trailing = (np.logical_and.accumulate(flags) for flags in (is_pad, is_pad[::-1]))
        after_the_eos = np.append(False, trailing[::-1][:-1]) if len(is_pad) else trailing
        ends = [run for run in (leading, after_the_eos) if run.sum() >= _SHORTEST_PADDING]
        padding: Flags = np.logical_or.reduce([np.zeros_like(is_pad), *ends])
        return padding

    @property
    def skipped_in_replies(self) -> list[int]:
        """IDs that are decoded so, and are no conversation, may be a reply alone."""
        is_a_reply = self.skip_special_tokens and not any(
            d.replies for d in self.dialogues.values()
        )
        return (
            self._skipped_in([range(len(self.ids))]) if is_a_reply else super().skipped_in_replies
        )

    @property
    def has_lost_much(self) -> bool:
        ids, tokenizer = self.tokens.id_array[~self.padding], self.tokenizer
        unknown = int((ids == tokenizer.backend.unknown_id).sum())
        known = int(np.isin(ids, list(tokenizer.special_ids), invert=True).sum())
        return unknown >= known or (self.task == Task.TARGET and unknown > 1)

    @property
    def unpadded(self) -> range:
        parts = self.documents
        return range(parts[0].start, parts[-1].stop) if parts else range(0)

    def is_padding(self, position: int) -> bool:
        """A pad ID that is attended to and has a label is the text's own EOS."""
        is_own = self.sample.attention_mask and self.trained is not None and self.trained[position]
        return bool(self.padding[position]) or (not is_own and super().is_padding(position))

    @cached_property
    def documents(self) -> list[range]:
        """In a packed row, the positions start again with each."""
        positions = np.array(self.sample.position_ids or [0], np.int64)
        starts = sorted({0, *np.flatnonzero(positions == positions.min()).tolist()})
        found = []
        for start, end in pairwise([*starts, len(self.ids)]):
            inside = np.flatnonzero(~self.padding[start:end]) + start
            is_filler = start > 0 and set(self.ids[start:end]) == {self.tokenizer.padding_id}
            if len(inside) and not is_filler:
                found.append(range(int(inside[0]), int(inside[-1]) + 1))
        return found

    @property
    def edges(self) -> list[int]:
        """Truncation keeps the special tokens, and a masked LM's block may begin in a word."""
        if self.uses is None:
            return [document.start for document in self.documents if document.start]
        edges = {document.stop for document in self.documents}
        begins_anywhere = self.blocks or self.task == Task.MASKED_TOKEN
        edges.update(part.start for part in self.documents if begins_anywhere or part.start)
        if not self.tokenizer.is_causal:
            is_text = ~np.isin(self.tokens.id_array, list(self.tokenizer.special_ids))
            edges.update(at for run in runs(is_text) for at in run)
        return sorted(edges)

    @property
    def decoder_input(self) -> list[int] | None:
        start = self.tokenizer.decoder_start_id
        if self.task != Task.TARGET:
            return None
        return self.sample.decoder_ids or (None if start is None else [start, *self.ids[:-1]])

    @property
    def notices(self) -> list[str]:
        formats = {
            found.markers.guessed_format for found in self.dialogues.values() if found.markers
        }
        guesses = [
            f"No template has these markers, so the turns were read as those of {name}."
            for name in formats - {""}
        ]
        return ["The rows were taken as blocks cut from a stream."] * bool(self.blocks) + guesses

    def place_of(self, span: Span) -> Place:
        return Place(f"position {np.searchsorted(self.tokens.ends, span[0], 'right'):,}", span)

    @property
    def shading(self) -> Shading | None:
        """A label that is not its token's own ID is named: as a class, or by its token."""
        if self.tags or self.uses is None:
            return by_tag(self.tags) if self.tags else None
        is_other, piece = self.uses == Use.OTHER_LABEL, self.tokenizer.piece
        given = np.array(self.sample.labels or self.ids, np.int64)
        labels, entries = np.unique(given[is_other], return_inverse=True)
        named = [
            (f"label {quote(piece(label))} ({label})", Tone.AMBER) for label in labels.tolist()
        ]
        groups = self.uses.copy()
        groups[is_other] = len(Use) + entries
        return Shading([*_USES.values(), *named], groups)

    @property
    def picture(self) -> Picture:
        return Picture(self.decoded.tokens, self.name, self.shading)

    def tagged(self, most: int | None = None) -> str:
        """Each token with its tag, without the padding."""
        columns = zip(map(self.tokenizer.piece, self.ids), self.tags, self.padding, strict=True)
        shown = [
            f"{piece}/{tag}" if tag else piece for piece, tag, pads in columns if tag or not pads
        ]
        return " ".join(shown[:most]) + (" …" if most and shown[most:] else "")

    @property
    def preview(self) -> str:
        return self.tagged(12) if self.tags else super().preview


def from_ids(
    tokenizer: Tokenizer,
    samples: list[Sample],
    *,
    is_batched: bool = True,
    skip_special_tokens: bool = False,
    known_task: Task | None = None,
) -> list[FromIds]:
    """The inputs, and then the other columns of tokens, such as an encoder-decoder's labels.

    Without a `known_task`, the labels tell what they are.
    """

    def example(sample: Sample, task: Task) -> FromIds:
        found = uses(sample, task)
        has_labels = task == Task.TARGET or (sample.labels is not None and task != Task.SOURCE)
        return FromIds(
            tokenizer=tokenizer,
            ids=sample.ids,
            task=task,
            trained=found <= Use.OTHER_LABEL if has_labels and found is not None else None,
            name=sample.name,
            is_batched=is_batched,
            sample=sample,
            uses=found,
            skip_special_tokens=skip_special_tokens,
        )

    inputs = [sample for sample in samples if sample.column == samples[0].column]
    tasks = tasks_of(tokenizer, inputs, {sample.column for sample in samples})
    if known_task and all(sample.labels for sample in inputs):
        tasks = [known_task] * len(inputs)
    rows = list(map(example, inputs, tasks))
    rows = (
        [replace(row, blocks=blocks) for row in rows]
        if (blocks := blocks_in(rows))
        else _paired(rows)
    )
    for sample in samples[len(inputs) :]:
        if sample.column == "labels" and Task.SOURCE in tasks:
            rows.append(example(sample, Task.TARGET))
        elif not (sample.column == "labels" and Task.CLASSES in tasks):  # a class is no token
            rows.append(example(sample, Task.NONE))
    return rows


def is_a_repeat(row: FromIds, first: FromIds) -> bool:
    """Such as a causal model's labels, which are decoded and not checked."""
    column = row.sample.column
    return row.task == Task.NONE and column in {"labels", "decoder_input_ids"} - {
        first.sample.column
    }


def _paired(rows: list[FromIds]) -> list[FromIds]:
    """DPO's batch has the chosen answers, and then the rejected ones."""
    half = len(rows) // 2
    for at in range(half if len(rows) == 2 * half else 0):
        pair = rows[at], rows[at + half]
        shared = shared_start(*(np.array(row.ids) for row in pair))
        if all(
            row.trained is not None and row.trained.any() and row.trained.argmax() == shared
            for row in pair
        ):
            rows[at], rows[at + half] = (replace(row, shared_prompt=shared) for row in pair)
    return rows
