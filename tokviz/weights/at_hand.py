"""The weights that go with a tokenizer, if they are on this disk. The Hub is never asked."""

from contextlib import suppress

from tokviz.core.tokenizer import Tokenizer
from tokviz.errors import TokvizError
from tokviz.reader import for_reader
from tokviz.sources.resolve import source_of
from tokviz.sources.source import Source
from tokviz.weights.files import NO_WEIGHTS, Weights, find_weights


def weights_in(source: Source | None) -> Weights | None:
    """None if there is no model, and so nothing to miss."""
    if source and not source.has_a_model:
        return None
    with suppress(TokvizError):
        if copy := source and source.on_this_disk():
            weights = find_weights(copy, copy.read())
            if weights.problem != NO_WEIGHTS:
                return weights
    how = "give the tokenizer of a folder that has them"
    if source and source.is_downloaded:
        download = f"run “hf download {source.name}”"
        how = for_reader(
            python=download, command=download, page="press “Read the embeddings” on Check a model"
        )
    return Weights(problem=f"the model's weights were not read (for that, {how})")


def weights_of(tokenizer: Tokenizer) -> Weights | None:
    return weights_in(source_of(tokenizer))
