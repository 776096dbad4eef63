"""`untrained_tokens`: how little each token of a model was trained."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tokviz.errors import TokvizError
from tokviz.models.check import model_of
from tokviz.models.model import Model
from tokviz.sources.resolve import resolve
from tokviz.sources.stored import UnreadError
from tokviz.weights.embeddings import Embeddings

if TYPE_CHECKING:
    import pandas as pd

_READABLE = "Give a model with safetensors, or a GGUF in F32, F16, BF16 or Q8_0."


class Scores(NamedTuple):
    embeddings: Embeddings | None
    unfetched: int = 0
    """The bytes of the embeddings, if they are on the Hub and have not been read."""
    problem: str = ""
    """Why they could not be read, with the fix."""


def scores_of(model: Model) -> Scores:
    if model.adapter:
        return Scores(None, 0, f"{model.name} is an adapter. Merge it, or give its base model.")
    if model.remote_size and not model.reads_weights:
        return Scores(None, model.remote_size)
    try:
        return Scores(model.embeddings)
    except UnreadError as reason:
        fix = "Try again." if model.remote_size else _READABLE
        problem = f"The embeddings of {model.name} were not read: {reason}. {fix}"
        return Scores(None, model.remote_size, problem)


def untrained_tokens(
    source: Any, *, revision: str | None = None, subfolder: str | None = None
) -> "pd.DataFrame":
    """The `id`, `token` and `distance` of every token, the least trained first.

    The embeddings of a model on the Hub are fetched. `attrs["reference"]` names the unused rows
    from which the distance is measured. A low one is a sign of little training, and not a proof.
    """
    import pandas as pd

    model = model_of(resolve(source, revision, subfolder=subfolder), None, None, weights=True)
    (embeddings, _, problem), tokenizer = scores_of(model), model.tokenizer
    if embeddings is None:
        raise TokvizError(problem)
    if (distances := embeddings.distances) is None:
        raise TokvizError(f"{embeddings.method} Check the model, for the rows that it needs.")
    ids = np.array(
        sorted(token for token in tokenizer.backend.vocabulary() if token < len(distances))
    )
    ids = ids[np.argsort(distances[ids], kind="stable")]
    tokens = [
        data.decode(errors="backslashreplace") for data in tokenizer.token_bytes(ids.tolist())
    ]
    table = pd.DataFrame({"id": ids, "token": tokens, "distance": distances[ids].astype(float)})
    table.attrs["reference"] = embeddings.reference
    return table
