"""The configuration that a vocabulary needs when it comes with none."""

import json
from typing import Any

from tokviz.errors import TokvizError
from tokviz.sources.checkpoint import Checkpoint, parse_config
from tokviz.sources.loose_files import refuse_tiktoken_file
from tokviz.wording import listing

# The first tekken files do not list their special tokens, and mistral-common supplies these.
_FIRST_TEKKEN_SPECIALS = (
    *("<unk>", "<s>", "</s>", "[INST]", "[/INST]", "[AVAILABLE_TOOLS]", "[/AVAILABLE_TOOLS]"),
    *("[TOOL_RESULTS]", "[/TOOL_RESULTS]", "[TOOL_CALLS]", "[IMG]", "<pad>", "[IMG_BREAK]"),
    *("[IMG_END]", "[PREFIX]", "[MIDDLE]", "[SUFFIX]", "[SYSTEM_PROMPT]", "[/SYSTEM_PROMPT]"),
    "[TOOL_CONTENT]",
)
_GENERIC = {"tokenizer_class": "TokenizersBackend"}
_TEKKEN = {"bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>", "add_bos_token": True}


def completed(checkpoint: Checkpoint) -> tuple[Checkpoint, dict[str, Any]]:
    """The files that transformers can load, and the settings that had to be supplied."""
    files, config = checkpoint.files, checkpoint.config("tokenizer_config.json")
    supplied: dict[str, Any] = {}
    for table in {"merges.txt", "vocab.txt"} & set(files):
        # transformers would take it for one line, and tokenize without a merge or a word.
        if b"\r" in files[table] and b"\n" not in files[table] and "tokenizer.json" not in files:
            raise TokvizError(f"{table} ends its lines with CR alone. Save it with LF.")
    if "tekken.json" in files and "tokenizer.json" not in files:
        tekken = parse_config(files["tekken.json"], "tekken.json")
        listed = [
            {"rank": rank, "token_str": token, "is_control": True}
            for rank, token in enumerate(_FIRST_TEKKEN_SPECIALS)
        ]
        tekken["special_tokens"] = tekken.get("special_tokens") or listed
        files = {
            name: data
            for name, data in files.items()
            if name != "config.json" and not name.endswith(".model")
        }
        files["tekken.json"] = json.dumps(tekken).encode()
        config, supplied = config | _GENERIC, _GENERIC | _TEKKEN
    elif not _names_a_class(checkpoint):
        supplied = _guessed(checkpoint)
        if name := checkpoint.sentencepiece_file:  # the one name that the generic class looks for
            files = {
                ("tokenizer.model" if file == name else file): data for file, data in files.items()
            }
    if not supplied:
        return checkpoint, {}
    used = {key: config.get(key, value) for key, value in supplied.items()}
    return Checkpoint(files | {"tokenizer_config.json": json.dumps(config | used).encode()}), used


def _names_a_class(checkpoint: Checkpoint) -> bool:
    """Whether transformers can tell from the configs which class to load the vocabulary with."""
    from transformers import CONFIG_MAPPING

    model = checkpoint.config("config.json")
    named = checkpoint.config("tokenizer_config.json").get("tokenizer_class")
    return bool(
        named or model.get("tokenizer_class") or str(model.get("model_type")) in CONFIG_MAPPING
    )


def notices(name: str, supplied: dict[str, Any]) -> tuple[str, ...]:
    if supplied in ({}, _GENERIC):
        return ()
    chosen = listing((f"{key}={value}" for key, value in supplied.items()), len(supplied))
    return (f"The files of {name} do not say how to load them, so we took {chosen}.",)


def _guessed(checkpoint: Checkpoint) -> dict[str, Any]:
    files = checkpoint.files
    if "tokenizer.json" in files or checkpoint.sentencepiece_file:
        return _GENERIC
    for name in {"tokenizer.model", "tiktoken.model"} & set(files):
        refuse_tiktoken_file(name, files[name])
    if "vocab.txt" in files:
        words = files["vocab.txt"].decode(errors="replace").split()
        if "[UNK]" not in words:
            raise TokvizError(
                "vocab.txt has no [UNK]. It may be cut short, or need its tokenizer_config.json."
            )
        has_capitals = any(
            word.isascii() and word != word.lower() for word in words if word[0] != "["
        )
        return {"tokenizer_class": "BertTokenizer", "do_lower_case": not has_capitals}
    if "vocab.json" in files and "merges.txt" in files:
        is_roberta = {"<s>", "</s>", "<mask>"} <= set(checkpoint.config("vocab.json"))
        return {"tokenizer_class": "RobertaTokenizer" if is_roberta else "GPT2Tokenizer"}
    if "word_delimiter_token" in checkpoint.config("tokenizer_config.json") or (
        {"|", "<pad>"} <= set(checkpoint.config("vocab.json"))
        and all(len(token) == 1 or token[0] in "<[" for token in checkpoint.config("vocab.json"))
    ):
        return {"tokenizer_class": "Wav2Vec2CTCTokenizer"}
    raise TokvizError(
        "The files do not say what kind of vocabulary this is. Give its merges.txt too, or the "
        "model's config.json."
    )
