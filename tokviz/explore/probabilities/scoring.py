"""`score`: how likely the user's own model finds each token."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from tokviz.core.objects import as_tokenizer
from tokviz.core.pieces import readable
from tokviz.core.tokenization import Tokenization
from tokviz.core.tokenize import tokenize
from tokviz.core.tokenizer import Tokenizer
from tokviz.core.view import NEVER, Alternative, Odds, Picture
from tokviz.errors import TokvizError
from tokviz.examples.example import Example
from tokviz.examples.from_ids import from_ids
from tokviz.examples.from_messages import render_chat
from tokviz.explore.probabilities.network import is_causal, predictions
from tokviz.explore.probabilities.scored import Scored
from tokviz.inputs.batches import line_up, rows_of


def score(model: Any, tok: Tokenizer, data: object) -> Scored:
    """`data` is a text, messages, IDs, a row of a batch, or a result of `render_chat`.

    `model` is a causal one of transformers. It runs on its own device, and is left as it was.
    """
    if not is_causal(model):
        raise TokvizError(
            f"The model is of the type {type(model).__name__}, which predicts no next token.",
            "Give one from AutoModelForCausalLM.",
        )
    subject = _subject(as_tokenizer(tok), data)
    if isinstance(subject, Example):
        return scored(model, subject)
    odds = odds_of(model, subject.tokenizer, subject.ids, [range(len(subject))])
    return Scored(subject.text, odds, Picture(subject))


def _subject(tokenizer: Tokenizer, data: Any) -> Example | Tokenization:
    if isinstance(data, Example | Tokenization):
        return data
    if isinstance(data, str):
        return tokenize(tokenizer, data)
    if isinstance(data, Mapping) and "input_ids" not in data and "messages" in data:
        return render_chat(tokenizer, data["messages"], tools=data.get("tools") or None)
    if isinstance(data, list | tuple) and all(isinstance(item, Mapping) for item in data):
        return render_chat(tokenizer, data)
    samples = line_up(rows_of(data if isinstance(data, Mapping) else {"input_ids": data}))
    if not samples[0].is_alone:
        raise TokvizError(
            "The batch has several rows.",
            "Give one, as “{key: rows[0] for key, rows in batch.items()}”.",
        )
    return from_ids(tokenizer, samples)[0]


def scored(model: Any, example: Example, most_tokens: int | None = None) -> Scored:
    """Each document of a packed row is read alone, and padding is not read."""
    end = len(example.ids) if most_tokens is None else most_tokens
    documents = [range(part.start, min(part.stop, end)) for part in example.documents]
    odds = odds_of(model, example.tokenizer, example.ids, documents)
    return Scored(example.text, odds, example.picture, example.trained)


def odds_of(model: Any, tokenizer: Tokenizer, ids: list[int], documents: Sequence[range]) -> Odds:
    def spelled(token: int) -> str:
        return readable(tokenizer.token_bytes([token])[0]) or f"ID {token}"

    odds = Odds([None] * len(ids), [[] for _ in ids], list(ids))
    for document in (document for document in documents if document[1:]):
        predicted = predictions(model, ids[document.start : document.stop])
        for position, (logprob, likeliest) in zip(document[1:], predicted, strict=True):
            if math.isnan(logprob):
                raise TokvizError(
                    "The model's logits are NaN.",
                    "Load it in float32 or bfloat16, or check its weights.",
                )
            odds.logprobs[position] = max(logprob, NEVER)
            odds.alternatives[position] = [Alternative(spelled(at), own) for at, own in likeliest]
    return odds
