"""`read_logprobs`: a server's reply, which needs no tokenizer."""

import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from tokenizers import AddedToken

from tokviz import settings
from tokviz.core.backends.offsets import Offsets
from tokviz.core.characters import bounds_of
from tokviz.core.decoding import readable_spans
from tokviz.core.kinds import Kind
from tokviz.core.pieces import readable
from tokviz.core.tokenization import Tokenization
from tokviz.core.tokenizer import Code, Origin, Tokenizer
from tokviz.core.view import NEVER, Alternative, Odds, Picture
from tokviz.errors import TokvizError
from tokviz.explore.probabilities.scored import Scored
from tokviz.inputs.logprobs import Choice, Entry, choices_in
from tokviz.wording import plural

_REPLACEMENT = "\ufffd".encode()
_LOOSE_BYTE = re.compile("[\udc80-\udcff]")


def read_logprobs(reply: object, *, choice: int = 0) -> Scored:
    """`reply` is a server's JSON or its stream: as text, a dict or a client's object.

    `choice` picks one of several answers.

    >>> read_logprobs({"logprobs": [{"token": "Hi", "logprob": -0.5}]}).logprobs
    [-0.5]
    """
    found = read_choices(reply)
    if choice not in range(len(found)):
        raise TokvizError(f"The reply has {plural(len(found), 'choice')}.", "Count them from 0.")
    return found[choice]


def read_choices(reply: object) -> list[Scored]:
    choices = choices_in(reply)
    size = sum(len(choice.prompt) + len(choice.entries) for choice in choices)
    settings.IDS.check(size, "The reply", "Ask for fewer tokens")
    for number, choice in enumerate(choices if choices[1:] else []):
        choice.notices.append(f"This is choice {number} of the reply's {len(choices)}, from 0.")
    return list(map(_scored, choices))


def _scored(choice: Choice) -> Scored:
    own = (choice.reasoning + choice.text).encode(errors="replace")
    entries = [*choice.prompt, *_with_lost_bytes(choice.entries, own)]
    parts = [entry.data for entry in entries]
    data, bounds = b"".join(parts), bounds_of(map(len, parts))
    starts, ends = readable_spans(data, bounds[:-1], bounds[1:])
    # vLLM gives a split character to its last token, and leaves the others empty.
    for at in reversed(range(len(parts) - 1)):
        is_in_a_split = not parts[at + 1].isascii() or (
            not parts[at + 1] and ends[at + 1] > ends[at]
        )
        if not parts[at] and entries[at].logprob is not None and is_in_a_split:
            ends[at] = ends[at + 1]
    listed = Tokenizer(Origin("the reply", Code("")), _Listed(parts), "")
    kinds = np.full(len(parts), Kind.REGULAR, np.uint8)
    tokens = Tokenization(
        listed, readable(data), np.arange(len(parts)), starts, ends, kinds, is_encoded=False
    )
    odds = Odds(
        [entry.logprob for entry in entries],
        [entry.alternatives for entry in entries],
        [entry.id for entry in entries],
    )
    text = data.decode(errors="replace")
    return Scored(text, odds, Picture(tokens), notices=list(dict.fromkeys(_notices(choice, text))))


def _with_lost_bytes(entries: list[Entry], text: bytes) -> Iterator[Entry]:
    """Ollama writes U+FFFD for each byte of a split character. The reply's text still has them."""
    at = 0
    for entry in entries:
        for data in (entry.data, entry.data.lstrip()):  # a server may trim its text
            found = text[at : at + len(data) - 2 * data.count(_REPLACEMENT)]
            spelled = _LOOSE_BYTE.sub("\ufffd", found.decode(errors="surrogateescape")).encode()
            if text.startswith(data, at) or spelled == data:
                found = data if text.startswith(data, at) else found
                at += len(found)
                yield _respelled(entry, entry.data.removesuffix(data) + found)
                break
        else:
            yield entry


def _respelled(entry: Entry, data: bytes) -> Entry:
    old, new = (Alternative(readable(own), entry.logprob or 0.0) for own in (entry.data, data))
    others = [new if other == old else other for other in entry.alternatives]
    return entry._replace(data=data, alternatives=others)


def _notices(choice: Choice, spelled: str) -> Iterator[str]:
    yield from choice.notices
    if choice.prompt:
        yield f"It begins with the prompt, of {plural(len(choice.prompt), 'token')}."
    if choice.generated > len(choice.entries) + 1:  # it may not list the one that ends the reply
        yield (
            f"The server made {choice.generated:,} tokens, and lists {len(choice.entries):,}. "
            "llama-server lists a split character as one, with its last token's probability."
        )
    elif choice.entries and choice.text.strip().rstrip("\ufffd") not in spelled:
        yield "These tokens do not spell all of the reply's text, so the server left some out."
    if never := sum(entry.logprob == NEVER for entry in [*choice.prompt, *choice.entries]):
        yield f"The perplexity leaves out {plural(never, 'token')} too unlikely to have a figure."


class _Listed:
    """A back end whose IDs are the positions in one reply. They are never shown."""

    unknown_id: int | None = None
    algorithm, missing_bytes = "", b""
    byte_level, marks_continuations, splits_special = True, False, False

    def __init__(self, parts: list[bytes]) -> None:
        self._parts, self.base_size, self.added = parts, len(parts), dict[int, AddedToken]()
        self._by_piece = {readable(part): part for part in parts}

    def encode(self, texts: Sequence[str], **options: object) -> list[list[int]]:
        raise TokvizError("A reply has no tokenizer.", "Load its model's.")

    def encode_with_offsets(
        self, texts: Sequence[str], **options: object
    ) -> list[tuple[list[int], Offsets]]:
        return [(ids, Offsets.of([])) for ids in self.encode(texts)]

    def decode(self, ids: Sequence[int]) -> str:
        return b"".join(self._parts[at] for at in ids).decode(errors="replace")

    def normalize(self, text: str) -> str:
        return text

    def piece(self, token_id: int) -> str | None:
        return readable(self._parts[token_id])

    def vocabulary(self) -> Iterable[int]:
        return range(self.base_size)

    def piece_bytes(self, piece: str) -> bytes:
        return self._by_piece[piece]
