"""What the rules about tokens read. A text's tokenization has it, and so has an example."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from tokviz.core.tokenizer import Tokenizer
from tokviz.core.view import Drawable
from tokviz.findings import NotChecked, Place, Span

if TYPE_CHECKING:
    from tokviz.core.tokenization import Tokenization


class TypedControl(NamedTuple):
    """Special tokens that a text spells out."""

    pieces: Sequence[str]
    place: Place
    fix: str
    is_harmless: bool = False


class TokenSequence(Drawable):
    """An example is slow to give its `tokens`, so a rule asks a cheap question first."""

    if TYPE_CHECKING:  # each of these may be a field

        @property
        def tokenizer(self) -> Tokenizer: ...
        @property
        def ids(self) -> list[int]: ...
        @property
        def text(self) -> str: ...
        @property
        def tokens(self) -> Tokenization: ...

    is_encoded = True
    """False if the text was made from the IDs."""
    is_rendered = False
    """Whether a chat template wrote it."""
    is_an_example = False

    @property
    def has_labels(self) -> bool:
        return False

    @property
    def is_a_block(self) -> bool:
        return False

    @property
    def encoded_text(self) -> str | None:
        return self.text if self.is_encoded else None

    @property
    def cuts(self) -> list[Span]:
        """The stretches of the text that truncation has cut off."""
        return []

    @property
    def edges(self) -> list[int]:
        """The positions before which a trainer may have cut a longer text."""
        return []

    @property
    def has_lost_much(self) -> bool:
        """Whether half of its tokens are the unknown one, or the model learns to write them."""
        return False

    @property
    def decoder_input(self) -> list[int] | None:
        """What an encoder-decoder's decoder reads, if these IDs are its labels."""
        return None

    @property
    def second_stop(self) -> tuple[int, bool] | None:
        """Where white space and another stop token follow an answer's, and whether that harms."""
        return None

    @property
    def skipped_in_replies(self) -> list[int]:
        """The positions of the special tokens that a reply has before its end."""
        return []

    @property
    def outside_the_offsets(self) -> list[Span] | None:
        """The letters that are in a token, and in none of the library's own offsets."""
        return None

    @property
    def lost_words(self) -> dict[int, str]:
        """Of a list of words: those that got no token, by their index."""
        return {}

    @property
    def tags(self) -> list[str | None]:
        """The name of each token's class, if it has one. Empty unless the labels are tags."""
        return []

    @property
    def unpadded(self) -> range:
        return range(len(self.ids))

    def is_padding(self, position: int) -> bool:
        return not self.is_encoded and self.ids[position] == self.tokenizer.padding_id

    def span_of(self, position: int) -> Span:
        return self.tokens.span_of(position)

    def place_of(self, span: Span) -> Place:
        return Place.in_text(self.text, span)

    def place_at(self, position: int) -> Place:
        span = self.span_of(position)
        return self.place_of(span) if self.is_encoded else Place(f"position {position:,}", span)


def known_max_length(tokenizer: Tokenizer) -> int:
    if tokenizer.max_length is None:
        raise NotChecked("Whether a text is too long: no maximum length is set. Give your own.")
    return tokenizer.max_length
