"""The edits that make a GGUF agree with the checkpoint that it was converted from."""

from collections.abc import Mapping

from tokenizers import Regex, pre_tokenizers

from tokviz.core.backends.rust import RustBackend
from tokviz.core.tokenizer import Tokenizer
from tokviz.findings.edits import Edit
from tokviz.models.differences import PROBES, DifferingText, as_published
from tokviz.sources.gguf.pre_tokenizers import PRE_TOKENIZERS
from tokviz.sources.gguf.vocabulary import PREFIX, TokenType


def pre_tokenizer_edit(file: str, base: Tokenizer) -> Edit | None:
    """The name that splits text as the base's tokenizer.json does, which a converter reads."""
    backend = as_published(base).backend
    if not (isinstance(backend, RustBackend) and backend.byte_level):
        return None
    own, model = backend.pipeline.pre_tokenizer, backend.pipeline.model

    def cuts(splitter: pre_tokenizers.PreTokenizer) -> list[object]:
        return [span for text in PROBES for _, span in splitter.pre_tokenize_str(text)]

    wanted = cuts(own)
    for name, family in PRE_TOKENIZERS.items():
        steps = [pre_tokenizers.Split(Regex(pattern), "isolated") for pattern in family.patterns]
        is_alike = family.ignores_merges == getattr(model, "ignore_merges", False)
        if name != "default" and is_alike and cuts(pre_tokenizers.Sequence(steps)) == wanted:
            return Edit(file, f"{PREFIX}pre", name)
    return None


def marking_edit(gguf: Tokenizer, tokens: Mapping[str, bool]) -> Edit | None:
    """None unless the GGUF has each of them, as a token that is not matched in text.

    With each comes whether it is special. llama.cpp hides such a token from a reply.
    """
    pipeline = gguf.rust("be fixed").pipeline
    ids = [pipeline.token_to_id(token) for token in tokens]
    if not (ids and gguf.gguf_file) or None in ids:
        return None
    types = (
        TokenType.CONTROL if is_special else TokenType.USER_DEFINED
        for is_special in tokens.values()
    )
    marks = dict(zip(ids, map(int, types), strict=True))
    return Edit(gguf.gguf_file, f"{PREFIX}token_type", marks, "mark")


def edit_for(difference: DifferingText, base: Tokenizer, gguf: Tokenizer) -> Edit | None:
    if gguf.gguf_file is None:
        return None
    if difference.stage == "post-processor":
        for role, ours, theirs in (
            ("bos", base.prefix_ids, gguf.prefix_ids),
            ("eos", base.suffix_ids, gguf.suffix_ids),
        ):
            if bool(ours) != bool(theirs):
                return Edit(gguf.gguf_file, f"{PREFIX}add_{role}_token", bool(ours))
    if difference.stage == "added tokens":
        plain = {
            token.content: token.special
            for at, token in base.backend.added.items()
            if at not in gguf.backend.added
        }
        return marking_edit(gguf, plain)
    # Where the base's own two engines differ, either may be the one that it was trained with.
    is_the_files = base.published is None
    if difference.stage in ("pre-tokenizer", "model") and is_the_files:
        return pre_tokenizer_edit(gguf.gguf_file, base)
    return None
