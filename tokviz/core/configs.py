"""What a model's configs add to its tokenizer."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from tokviz.core.tokenizer import Tokenizer
from tokviz.core.wrappers import max_length

SENTENCE_CONFIG = "sentence_bert_config.json"


def with_model_config(tokenizer: Tokenizer, config: Mapping[str, Any]) -> Tokenizer:
    if isinstance(start := config.get("decoder_start_token_id"), int):
        tokenizer = replace(tokenizer, decoder_start_id=start)
    named = config.get("id2label")
    names = [named.get(str(at)) for at in range(len(named))] if isinstance(named, dict) else []
    are_given = all(
        isinstance(name, str) and not re.fullmatch(r"LABEL_\d+", name) for name in names
    )
    return (
        replace(tokenizer, label_names=tuple(map(str, names))) if names and are_given else tokenizer
    )


def with_sentence_config(tokenizer: Tokenizer, config: Mapping[str, Any]) -> Tokenizer:
    """sentence-transformers truncates at its own limit, whatever the tokenizer's is."""
    if not config:
        return tokenizer
    if limit := max_length(config.get("max_seq_length")):
        source = f"max_seq_length in {SENTENCE_CONFIG}"
        tokenizer = replace(tokenizer, max_length=limit, max_length_source=source)
    return replace(tokenizer, is_for_embedding=True)
