"""The weights that go with a tokenizer, if they are on this disk. The Hub is never asked."""

from contextlib import suppress

from tokviz.core.tokenizer import Tokenizer
from tokviz.errors import TokvizError
from tokviz.sources.resolve import resolve
from tokviz.sources.source import Source
from tokviz.weights.files import NO_WEIGHTS, Weights, find_weights


def weights_in(source: Source) -> Weights | None:
    if (copy := source.on_this_disk()) is None:
        return None
    weights = find_weights(copy, copy.read())
    return None if weights.problem == NO_WEIGHTS else weights


def weights_of(tokenizer: Tokenizer) -> Weights | None:
    """Not for a visitor's tokenizer, whose name could be any path."""
    origin = tokenizer.origin
    with suppress(TokvizError):  # a tokenizer that was built in memory comes from nowhere
        return weights_in(resolve(origin.source, origin.revision, subfolder=origin.subfolder))
    return None
