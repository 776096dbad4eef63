"""Where transformers runs a tokenizer.json differently from how it was published."""

import json
from collections.abc import Iterator
from dataclasses import replace
from string import digits
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import regex
import tokenizers

from tokviz.core.backends.rust import EMPTY_MODEL, RustBackend, private_view
from tokviz.core.backends.steps import DIGITS, GPT_2, splitting_of, steps_of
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

_plain_disagreements: WeakKeyDictionary[Tokenizer, str] = WeakKeyDictionary()
_PARTED_DIFFERENTLY = regex.compile(r"[\p{N}\p{Unassigned}](?<=[^0-9]|[\s\p{C}]{2}.)")
"""A numeral of several bytes, or a digit that takes the last of several spaces from the others."""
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
        return {
            "added tokens": added,
            "normalizer": steps_of(rust.normalizer),
            "pre-tokenizer": splitting_of(rust),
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


def may_differ_on(tokenizer: Tokenizer, texts: list[str]) -> list[bool]:
    """A class often drops only the file's first step, which parts digits. Few texts show that."""
    assert tokenizer.published
    other, stages = tokenizer.published
    ours, theirs = (side.rust("be compared").pipeline for side in (tokenizer, other))
    if (
        stages == ("pre-tokenizer",)
        and (splitting_of(ours), splitting_of(theirs)) == ([GPT_2], [DIGITS, GPT_2])
        and not ours.normalizer
        and _never_merges_a_digit(ours.model)
    ):
        return [bool(_PARTED_DIFFERENTLY.search(text)) for text in texts]
    return [True] * len(texts)


def _never_merges_a_digit(model: Any) -> bool:
    """GPT-2's pattern leaves it only a space and other digits to merge with."""
    return (
        isinstance(model, tokenizers.models.BPE)
        and not any(getattr(model, key) for key in (*_MODEL_OPTIONS, "unk_token"))
        and all(model.token_to_id(a + b) is None for a in f"Ġ{digits}" for b in digits)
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


def pipeline_key(stage: str) -> str:
    """The key of a stage in tokenizer.json: `pre-tokenizer` is under `pre_tokenizer`."""
    return stage.replace("-", "_").replace(" ", "_")


def stages_that_matter(tokenizer: Tokenizer, text: str, *rows: list[int]) -> list[str]:
    """Of the stages that differ, those that can have given a text these two rows of IDs."""
    assert tokenizer.published
    other, stages = tokenizer.published
    backends = tokenizer.backend, other.backend
    added = [
        [at for at in ids if at in backend.added]
        for ids, backend in zip(rows, backends, strict=True)
    ]
    had_no_effect = {
        "normalizer": len({backend.normalize(text) for backend in backends}) == 1,
        "post-processor": added[0] == added[1],
        "added tokens": added[0] == added[1],
    }
    return [stage for stage in stages if not had_no_effect.get(stage)] or list(stages)


def plain_disagreement(tokenizer: Tokenizer) -> str:
    """What happens, if the engines differ even on a plain sentence of words."""
    if tokenizer not in _plain_disagreements:
        _plain_disagreements[tokenizer] = next(_on_plain_sentences(tokenizer), "")
    return _plain_disagreements[tokenizer]


def _on_plain_sentences(tokenizer: Tokenizer) -> Iterator[str]:
    pair = tokenizer, tokenizer.published.tokenizer if tokenizer.published else tokenizer
    for ours, theirs in zip(*(side.encode_whole(PLAIN_SENTENCES) for side in pair), strict=True):
        if ours != theirs:
            start = max(shared_start(np.array(ours), np.array(theirs)) - 1, 0)
            a, b = (
                quote(" ".join(map(side.piece, ids[start:])))
                for side, ids in zip(pair, (ours, theirs), strict=True)
            )
            yield f"Even in a plain sentence, the class gives {a} where the file gives {b}."
