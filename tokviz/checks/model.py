"""`check_model`: a model's files, or a server that runs it."""

from typing import Any

from tokviz.checks.server.check import ServerCheck, check_server
from tokviz.checks.server.connection import is_address
from tokviz.errors import TokvizError, check_type
from tokviz.models.check import ModelCheck, check_source, model_of
from tokviz.sources.resolve import resolve


def check_model(
    source: Any,
    *,
    base: Any = None,
    weights: bool | None = None,
    model: str | None = None,
    conversations: Any = (),
    revision: str | None = None,
    subfolder: str | None = None,
) -> ModelCheck | ServerCheck:
    """`source` and `base` are as for `load`.

    The base is compared with the source, and supplies whatever that lacks. Embeddings that are on
    this disk are read. `weights=True` also fetches them from the Hub, and False never reads them.

    `source` may also be the URL of a running server. Then `model` names one of its models, and
    `conversations` are sent beside our own.
    """
    check_type(weights, bool | None, "weights", "Give True, False or None")
    if is_address(source):
        tokenizer = None if base is None else model_of(resolve(base), None, None, False).tokenizer
        return check_server(source, tokenizer, model, conversations)
    if model is not None or conversations:
        raise TokvizError("A model's name and conversations are for a server. Give its URL.")
    found = resolve(source, revision, subfolder=subfolder)
    return check_source(found, None if base is None else resolve(base), weights=weights)
