"""At which token each word of a text starts."""

import numpy as np
import regex

from tokviz.core.characters import SPACE, Ints, is_spaced, word_starts
from tokviz.core.decoding import decode
from tokviz.core.tokenization import Tokenization

_BREAK_BETWEEN_WORDS = regex.compile(r"\w[^\w'’-]+\w")


def same_positions(a: Tokenization, b: Tokenization) -> bool | None:
    """None where white space does not separate the words of both."""
    if not (_has_spaced_words(a) and _has_spaced_words(b)):
        return None
    # IDs may not tell where their text had spaces, so then both sides go by what decoding gives.
    positions = _in_text if a.is_encoded and b.is_encoded else _in_decoded
    return np.array_equal(positions(a), positions(b))


def _has_spaced_words(result: Tokenization) -> bool:
    """One word alone passes. Chinese does not, nor does `a,b,c`."""
    text = result.text if result.is_encoded else _without_inserted(result)[1].text
    is_run_together = not SPACE.search(text.strip()) and _BREAK_BETWEEN_WORDS.search(text)
    return is_spaced(text) and not is_run_together


def _in_text(result: Tokenization) -> Ints:
    """A lone `▁` or `Ġ` belongs to the word after it: in `▁dog ▁ ate`, `ate` starts at 1."""
    reached = np.maximum.accumulate(result.ends)
    firsts: Ints = np.searchsorted(reached, word_starts(result.text), "right")
    ids, entries = np.unique(result.id_array, return_inverse=True)
    spelled = result.tokenizer.token_bytes(ids.tolist())
    is_lone_space = np.array([data == b" " for data in spelled], bool)[entries]
    has_own_space = np.array([data.startswith(b" ") for data in spelled], bool)[entries]
    follows_lone_space = np.append(False, is_lone_space)[firsts]
    firsts -= follows_lone_space & ~np.append(has_own_space, False)[firsts]
    return firsts


def _in_decoded(result: Tokenization) -> Ints:
    offset, decoded = _without_inserted(result)
    return offset + _in_text(decoded)


def _without_inserted(result: Tokenization) -> tuple[int, Tokenization]:
    """How many tokens such as `[CLS]` stand before the text, and the text's own tokens, decoded."""
    tokenizer, ids = result.tokenizer, result.ids
    prefix, suffix = list(tokenizer.prefix_ids), list(tokenizer.suffix_ids)
    start = len(prefix) if ids[: len(prefix)] == prefix else 0
    end = len(ids) - len(suffix)
    if ids[end:] != suffix:
        end = len(ids)
    return start, decode(tokenizer, ids[start:end]).tokens
