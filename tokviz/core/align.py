"""Encode a text, and find the characters that each token stands for."""

from itertools import compress

import numpy as np

from tokviz.core.backends.offsets import Offsets
from tokviz.core.characters import is_space, without_spaces
from tokviz.core.tokenizer import Tokenizer


def encode_and_align(
    tokenizer: Tokenizer, text: str, *, split_special: bool | None
) -> tuple[list[int], Offsets]:
    [(ids, offsets)] = tokenizer.backend.encode_with_offsets([text], split_special=split_special)
    if offsets.are_exact:
        return ids, offsets
    offsets = _spans_without_deleted(tokenizer, text, ids, split_special) or offsets
    return ids, _place_bare_spaces(text, tokenizer.token_bytes(ids), offsets)


def _spans_without_deleted(
    tokenizer: Tokenizer, text: str, ids: list[int], split_special: bool | None
) -> Offsets | None:
    """Offsets slip after a deleted character: XLM-R gives `ab` in `\\x01ab` the span 0 to 2.

    So take them from the text without what the normalizer deletes or the model skips, if that
    text has the same IDs.
    """
    backend = tokenizer.backend
    deleted = {
        character
        for character in set(compress(text, (tokenizer.drops(text) | is_space(text)).tolist()))
        if backend.normalize(f"a{character}a") == backend.normalize("aa")
        or without_spaces(backend.normalize(character)) == character
    }
    if not deleted:
        return None
    keep = [character not in deleted for character in text]
    rest = "".join(compress(text, keep))
    [(rest_ids, offsets)] = backend.encode_with_offsets([rest], split_special=split_special)
    if rest_ids != ids:
        return None
    starts, ends, _ = offsets
    places = np.append(np.flatnonzero(keep), len(text))
    return Offsets(places[starts], np.where(ends > starts, places[ends - 1] + 1, places[starts]))


def _place_bare_spaces(text: str, tokens: list[bytes], spans: Offsets) -> Offsets:
    """A bare `▁` claims the character after it. Give it the space before, or no text at all."""
    starts, ends, _ = spans
    is_bare = np.fromiter((token == b" " for token in tokens), bool, len(tokens))
    previous_ends = np.append(0, np.maximum.accumulate(ends))[:-1]
    misplaced = is_bare & (starts == np.append(starts, -1)[1:]) & (previous_ends <= starts)
    follows_space = np.append(False, is_space(text))[starts] & (previous_ends < starts)
    return Offsets(starts - (misplaced & follows_space), np.where(misplaced, starts, ends))
