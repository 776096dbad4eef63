"""The back end for a GGUF: a Rust pipeline, but for one way in which llama.cpp differs from it."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from tokenizers import AddedToken

from tokviz.core.adding import flags_of
from tokviz.core.backends.offsets import Offsets
from tokviz.core.backends.rust import RustBackend
from tokviz.lazy import cached_property

_ASCII_SPACE = r"[ \t-\r]"
_OTHER_SPACE = r"[\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]"


class LlamaCppBackend(RustBackend):
    """A token that takes the white space beside it takes only ASCII's in llama.cpp.

    The text after such a token is encoded as any start of a text is, so we cut it there.
    """

    @cached_property
    def _stripped_too_far(self) -> re.Pattern[str]:
        right, left = (
            "|".join(
                re.escape(token.content) for token in self.added.values() if getattr(token, flag)
            )
            or "(?!)"
            for flag in ("rstrip", "lstrip")
        )
        return re.compile(
            f"(?:{right}){_ASCII_SPACE}*(?={_OTHER_SPACE})|{_OTHER_SPACE}(?={_ASCII_SPACE}*(?:{left}))"
        )

    def with_added(self, tokens: Sequence[AddedToken]) -> RustBackend:
        """llama.cpp matches an added token in the text as it was typed."""
        return super().with_added(
            [
                AddedToken(token.content, **flags_of(token) | {"normalized": False})
                for token in tokens
            ]
        )

    def encode(self, texts: Sequence[str], *, split_special: bool | None = None) -> list[list[int]]:
        if split_special or not any(map(self._stripped_too_far.search, texts)):
            return super().encode(texts, split_special=split_special)
        return [ids for ids, _ in self.encode_with_offsets(texts)]

    def encode_with_offsets(
        self, texts: Sequence[str], *, split_special: bool | None = None, trimmed: bool = False
    ) -> list[tuple[list[int], Offsets]]:
        if split_special or not any(map(self._stripped_too_far.search, texts)):
            return super().encode_with_offsets(texts, split_special=split_special, trimmed=trimmed)
        return list(map(self._encode_in_parts, texts))

    def _encode_in_parts(self, text: str) -> tuple[list[int], Offsets]:
        cuts = [0, *(match.end() for match in self._stripped_too_far.finditer(text)), len(text)]
        parts = super().encode_with_offsets([text[start:end] for start, end in pairwise(cuts)])
        spans = [np.add(offsets[:2], cut) for cut, (_, offsets) in zip(cuts, parts, strict=False)]
        starts, ends = np.hstack(spans)
        return [token_id for ids, _ in parts for token_id in ids], Offsets(starts, ends)
