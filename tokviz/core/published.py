"""Where transformers runs a tokenizer.json otherwise than as it was published."""

import json
from dataclasses import replace
from typing import Any

import numpy as np
import tokenizers

from tokviz.core.backends.rust import EMPTY_MODEL, RustBackend, private_view, steps_of
from tokviz.core.characters import shared_start
from tokviz.core.tokenizer import Origin, Published, Tokenizer
from tokviz.core.wrappers import inserted_by
from tokviz.findings import NotChecked
from tokviz.findings.edits import Edit
from tokviz.wording import quote

PUBLISHED = "tokenizer.json"
PLAIN_SENTENCES = [
    "The ferry leaves the harbour at dawn, and returns by noon.",
    "Паром уходит на рассвете.",
    "배는 새벽에 항구를 떠납니다.",
    "渡轮在黎明时离开港口。",
]

AS_IT_IS = Edit(
    "tokenizer_config.json", "tokenizer_class", "PreTrainedTokenizerFast", is_safe=False
)
HOW_TO_AGREE = (
    "To train as the file has it, load the tokenizer with "
    "“PreTrainedTokenizerFast.from_pretrained”. If you have trained with AutoTokenizer, serve "
    "or convert the tokenizer.json that its save_pretrained writes."
)

_MODEL_OPTIONS = ("continuing_subword_prefix", "end_of_word_suffix", "ignore_merges")


def published(
    loaded: Tokenizer, file: bytes, pipeline: dict[str, Any], origin: Origin
) -> Published | None:
    """`file` as it is, unless that is how it was loaded. `pipeline` is `file`, parsed."""
    backend = loaded.rust("be compared with its file")
    model = backend.pipeline.model  # shared where it can be, because a vocabulary is large
    if is_rebuilt := not _is_the_files_model(model, pipeline.get("model", {})):
        model = tokenizers.Tokenizer.from_buffer(file).model
    empty = {"model": EMPTY_MODEL, "added_tokens": []}
    stages = tokenizers.Tokenizer.from_str(json.dumps(pipeline | empty))
    view = private_view(stages, model)
    listed = sorted(pipeline.get("added_tokens", []), key=lambda token: token["id"])
    view.add_tokens(
        [tokenizers.AddedToken(**{k: v for k, v in token.items() if k != "id"}) for token in listed]
    )

    def facts(rust: tokenizers.Tokenizer) -> dict[str, object]:
        added = {
            at: (token.content, token.lstrip, token.rstrip, token.single_word)
            for at, token in rust.get_added_tokens_decoder().items()
        }
        splitting = [
            {k: v for k, v in step.items() if k != "trim_offsets"}
            for step in steps_of(rust.pre_tokenizer)
        ]
        return {
            "added tokens": added,
            "normalizer": steps_of(rust.normalizer),
            "pre-tokenizer": splitting,
            "post-processor": inserted_by(rust),
        }

    ours, theirs = facts(backend.pipeline), facts(view)
    differing = tuple(stage for stage in ours if ours[stage] != theirs[stage])
    differing += ("model",) if is_rebuilt else ()
    if not differing:
        return None
    prefix, suffix = inserted_by(view)
    return Published(
        replace(
            loaded,
            origin=origin,
            backend=RustBackend(view, None if is_rebuilt else backend.tables),
            prefix_ids=prefix,
            suffix_ids=suffix,
        ),
        differing,
    )


def _is_the_files_model(model: Any, saved: dict[str, Any]) -> bool:
    """A class puts the file's vocabulary into a model of its own type, with its own options."""
    kind = type(model).__name__
    is_same_fallback = kind != "BPE" or model.byte_fallback == bool(saved.get("byte_fallback"))
    return (saved.get("type", kind) == kind and is_same_fallback) and all(
        (getattr(model, key, None) or None) == (saved.get(key) or None) for key in _MODEL_OPTIONS
    )


def has_two_engines(tokenizer: Tokenizer) -> bool:
    """Whether transformers runs it, and a server might run its tokenizer.json."""
    return tokenizer.origin.engine is None and PUBLISHED in tokenizer.engines


def other_engine(tokenizer: Tokenizer) -> Tokenizer | None:
    """For a rule: tokenizer.json as it is, if transformers runs it differently."""
    if tokenizer.origin.added or not isinstance(tokenizer.backend, RustBackend):
        why = "it lacks your added tokens" if tokenizer.origin.added else "a Python class runs here"
        raise NotChecked(f"Whether tokenizer.json gives the same IDs: {why}.")
    return tokenizer.published.tokenizer if tokenizer.published else None


def plain_disagreement(tokenizer: Tokenizer) -> str | None:
    """What happens and the fix, if the engines differ even on a plain sentence of words."""
    pair = tokenizer, other_engine(tokenizer) or tokenizer
    for ours, theirs in zip(*(each.encode_whole(PLAIN_SENTENCES) for each in pair), strict=True):
        if ours != theirs:
            start = max(shared_start(np.array(ours), np.array(theirs)) - 1, 0)
            a, b = (
                quote(" ".join(map(each.piece, ids[start:])))
                for each, ids in zip(pair, (ours, theirs), strict=True)
            )
            return (
                f"In a plain sentence, the class {tokenizer.class_name} gives {a} where the file "
                f"gives {b}. If the model was trained with the file, run it as it is. "
                f"{AS_IT_IS.sentence}"
            )
    return None
