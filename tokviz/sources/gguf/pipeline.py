"""A `tokenizers` pipeline that gives llama.cpp's IDs for a GGUF's vocabulary."""

import re

import tokenizers
from tokenizers import AddedToken, Regex, decoders, models, normalizers, pre_tokenizers, processors

from tokviz.core.backends.llama_cpp import LlamaCppBackend
from tokviz.core.pieces import BYTE_OF_LETTER
from tokviz.core.tokenizer import Origin, Tokenizer
from tokviz.core.wrappers import max_length
from tokviz.sources.gguf.pre_tokenizers import BUILD, PRE_TOKENIZERS
from tokviz.sources.gguf.vocabulary import TokenType, Vocabulary
from tokviz.wording import quote

LLAMA_CPP = "llama.cpp"

_ROLES = ("bos", "eos", "unk", "sep", "pad", "mask")
_PHI_3 = re.compile("phi-?3", re.IGNORECASE)
_LEFT_STRIPPED = {"jina-v2-de": "<mask>", "jina-v2-es": "<mask>", "jina-v2-code": "<mask>"}


class _NoMatchError(Exception):
    """Why the IDs cannot be llama.cpp's."""


def build(vocabulary: Vocabulary, origin: Origin) -> Tokenizer:
    try:
        pipeline, refusal = _pipeline(vocabulary), None
    except _NoMatchError as reason:
        pipeline = _vocabulary_alone(vocabulary)
        refusal = (
            f"{origin.source} cannot be tokenized here, because {reason}, and other IDs would "
            "mislead. The Vocabulary and Check a model pages work. For IDs, run llama-tokenize, or "
            "load the model that it was converted from."
        )
    before, after = vocabulary.inserted()
    pipeline.add_tokens(_added_tokens(vocabulary))
    pipeline.post_processor = _post_processor(vocabulary, before, after)
    role_ids = {
        f"{role}_token": vocabulary.role_ids[role] for role in _ROLES if role in vocabulary.role_ids
    }
    metadata = vocabulary.header.metadata
    return Tokenizer(
        origin,
        LlamaCppBackend(pipeline, refusal=refusal),
        f"llama.cpp {BUILD}: {vocabulary.model}, pre-tokenizer {vocabulary.pre or 'missing'}",
        roles={role: vocabulary.tokens[at] for role, at in role_ids.items()},
        role_ids=role_ids,
        prefix_ids=tuple(before),
        suffix_ids=tuple(after),
        max_length=max_length(
            metadata.get(f"{metadata.get('general.architecture')}.context_length")
        ),
        chat_templates=vocabulary.chat_templates,
        gguf_file=vocabulary.header.name,
    )


def _pipeline(vocabulary: Vocabulary) -> tokenizers.Tokenizer:
    if vocabulary.model == "gpt2":
        return _byte_level(vocabulary)
    if vocabulary.model == "llama":
        return _sentencepiece(vocabulary)
    raise _NoMatchError(
        f"we cannot match llama.cpp exactly for its model {quote(vocabulary.model)}"
    )


def _byte_level(vocabulary: Vocabulary) -> tokenizers.Tokenizer:
    family, ids = PRE_TOKENIZERS.get(vocabulary.pre or "default"), vocabulary.ids
    if family is None:
        raise _NoMatchError(
            f"we cannot match llama.cpp {BUILD} exactly for its pre-tokenizer "
            f"{quote(vocabulary.pre)}"
        )
    merges = []
    for merge in vocabulary.setting("merges", list, []):
        cut = merge.find(" ", 1)
        left, right = merge[:cut], merge[cut + 1 :]
        if cut > 0 and left in ids and right in ids:
            if left + right not in ids:
                raise _NoMatchError(f"its merge {quote(merge)} gives a token that it does not have")
            merges.append((left, right))
    pipeline = tokenizers.Tokenizer(models.BPE(ids, merges, ignore_merges=family.ignores_merges))
    steps = [pre_tokenizers.Split(Regex(pattern), "isolated") for pattern in family.patterns]
    steps.append(pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False))
    # llama.cpp drops a byte that has no token, but never merges across it.
    if missing := "".join(
        rf"\x{{{ord(letter):x}}}" for letter in BYTE_OF_LETTER if letter not in ids
    ):
        steps.append(pre_tokenizers.Split(Regex(f"[{missing}]"), "isolated"))
    pipeline.pre_tokenizer = pre_tokenizers.Sequence(steps)
    pipeline.decoder = decoders.ByteLevel()
    return pipeline


def _sentencepiece(vocabulary: Vocabulary) -> tokenizers.Tokenizer:
    """llama.cpp joins the neighbours whose token has the best score, so that is the rank."""
    ids, scores = vocabulary.ids, vocabulary.column("scores", 0)
    if "<0x00>" not in ids:
        raise _NoMatchError("it has no byte tokens, on which llama.cpp relies")
    ranked = sorted(
        (-scores[at], -cut, cut - len(token), token[:cut], token[cut:])
        for token, at in ids.items()
        for cut in range(1, min(len(token), 100))
        if token[:cut] in ids and token[cut:] in ids
    )
    pipeline = tokenizers.Tokenizer(
        models.BPE(ids, [merge[3:] for merge in ranked], byte_fallback=True)
    )
    steps = [normalizers.Replace(" ", "▁")]
    undone = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
    if vocabulary.setting("add_space_prefix", bool, True):
        steps.insert(0, normalizers.Prepend("▁"))
        undone.append(decoders.Strip(" ", left=1))
    pipeline.normalizer, pipeline.decoder = normalizers.Sequence(steps), decoders.Sequence(undone)
    return pipeline


def _vocabulary_alone(vocabulary: Vocabulary) -> tokenizers.Tokenizer:
    pipeline = tokenizers.Tokenizer(models.WordLevel(vocabulary.ids, unk_token=""))
    is_byte_level = vocabulary.model == "gpt2" and "Ġ" in vocabulary.ids
    pipeline.decoder = decoders.ByteLevel() if is_byte_level else decoders.Metaspace()
    return pipeline


def _added_tokens(vocabulary: Vocabulary) -> list[AddedToken]:
    name = str(vocabulary.header.metadata.get("general.name", ""))
    takes_space_before = (
        "[MASK]" if "modern-bert" in name.lower() else _LEFT_STRIPPED.get(vocabulary.pre)
    )
    return [
        AddedToken(
            token,
            special=kind != TokenType.USER_DEFINED,
            normalized=False,
            lstrip=token == takes_space_before,
            rstrip=bool(_PHI_3.search(name)) and token not in ("<unk>", "<s>", "<|endoftext|>"),
        )
        for token, kind in vocabulary.matched_types.items()
    ]


def _post_processor(vocabulary: Vocabulary, before: list[int], after: list[int]) -> object:
    def around(sequence: str) -> list[str]:
        return ["bos"] * len(before) + [sequence] + ["eos"] * len(after)

    named = [(name, ids) for name, ids in (("bos", before), ("eos", after)) if ids]
    return processors.TemplateProcessing(
        single=around("$A"),
        pair=around("$A") + around("$B"),
        special_tokens=[
            {"id": name, "ids": ids, "tokens": [vocabulary.tokens[ids[0]]]} for name, ids in named
        ],
    )
