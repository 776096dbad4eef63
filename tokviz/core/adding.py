"""Add tokens for real, to a private view of a tokenizer."""

from collections.abc import Iterable
from dataclasses import replace

from tokenizers import AddedToken

from tokviz import settings
from tokviz.core.characters import utf8
from tokviz.core.objects import as_tokenizer
from tokviz.core.tokenizer import Tokenizer
from tokviz.errors import TokvizError, check_type
from tokviz.wording import quote

FLAGS = ("special", "single_word", "lstrip", "rstrip", "normalized")


def flags_of(token: AddedToken) -> dict[str, bool]:
    return {flag: getattr(token, flag) for flag in FLAGS}


def distinct(tokens: Iterable[str | AddedToken]) -> list[AddedToken]:
    """Without empty tokens and repeats."""
    if isinstance(tokens, str):
        raise TokvizError(f"The tokens are one string. Give a list: [{quote(tokens)}].")
    check_type(tokens, Iterable, "The list of tokens", "Give a list of str or AddedToken")
    found: dict[str, AddedToken] = {}
    for token in tokens:
        if not isinstance(token, str | AddedToken):
            raise TokvizError(f"{quote(repr(token))} is no token. Give a str or an AddedToken.")
        content = str(token)
        utf8(content)
        settings.TOKEN_LENGTH.check(len(content), quote(content), "Use a shorter token")
        if content and content not in found:
            found[content] = AddedToken(token) if isinstance(token, str) else token
    settings.ADDED_TOKENS.check(len(found), "The list", "Add fewer tokens")
    return list(found.values())


def add_tokens(tok: Tokenizer, tokens: Iterable[str | AddedToken]) -> Tokenizer:
    """A new tokenizer with the IDs of transformers' `add_tokens`. No vocabulary is copied.

    >>> tokenize(add_tokens(load("openai-community/gpt2"), ["<|node|>"]), "<|node|>").ids
    [50257]
    """
    tok = as_tokenizer(tok)
    backend, new = tok.rust("take added tokens"), distinct(tokens)
    for token in new:
        if token.normalized and not backend.normalize(token.content):
            raise TokvizError(
                f"{quote(token.content)} normalizes to nothing, so it would match between all "
                "letters. Leave it out, or turn its normalized flag off."
            )
    origin = replace(tok.origin, added=(*tok.origin.added, *new))
    return replace(tok, origin=origin, backend=backend.with_added(new), published=None)
