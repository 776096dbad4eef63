"""The Python that gives the IDs on screen. Values are written with `repr`, so text stays text."""

from pathlib import PurePath

import numpy as np
from tokenizers import AddedToken

from tokviz.core.adding import flags_of
from tokviz.core.kinds import Kind
from tokviz.core.tokenization import Tokenization
from tokviz.core.tokenizer import Origin, Tokenizer
from tokviz.sources.names import VOCABULARIES

LONGEST_LITERAL = 2_000
TEXT_FILE = "text.txt"
IDS_FILE = "ids.json"
UPLOAD_FOLDER = "my_tokenizer"

_PACKAGE = "from importlib.resources import files\n"


def _folder(origin: Origin) -> str:
    """An expression for where the files are."""
    if origin.place == "package":
        return "str(files('tokviz') / 'demo')"
    if origin.place == "upload" or (origin.place == "file" and not _is_in_its_folder(origin)):
        return repr(UPLOAD_FOLDER)
    return repr(str(PurePath(origin.source).parent) if origin.place == "file" else origin.source)


def _is_in_its_folder(origin: Origin) -> bool:
    return PurePath(origin.source).name in VOCABULARIES


def _file(origin: Origin, name: str) -> tuple[str, str]:
    """An import, and an expression for the path of one file."""
    if origin.place == "hub":
        revision = f", revision={origin.revision!r}" if origin.revision else ""
        return (
            "from huggingface_hub import hf_hub_download\n",
            f"hf_hub_download({origin.source!r}, {name!r}{revision})",
        )
    if origin.place == "file" and not origin.source.endswith(".zip"):
        return "", repr(origin.source)
    return "", f"{_folder(origin)} + {'/' + name!r}"


def _library_loading(origin: Origin) -> tuple[str, str]:
    if origin.engine == "tiktoken":
        return "import tiktoken", f"tiktoken.get_encoding({origin.source!r})"
    if origin.engine == "sentencepiece":
        imports, path = _file(origin, origin.file or "")
        return (
            f"{imports}from sentencepiece import SentencePieceProcessor",
            f"SentencePieceProcessor(model_file={path})",
        )
    if origin.engine == "tokenizer.json":
        imports, path = _file(origin, "tokenizer.json")
        return (
            f"{imports}from transformers import TokenizersBackend",
            f"TokenizersBackend(tokenizer_file={path})",
        )
    options = dict(origin.supplied) | ({"revision": origin.revision} if origin.revision else {})
    loader = options.pop("tokenizer_class", "AutoTokenizer")
    arguments = "".join(f", {name}={value!r}" for name, value in options.items())
    return (
        f"from transformers import {loader}",
        f"{loader}.from_pretrained({_folder(origin)}{arguments})",
    )


def loading(tokenizer: Tokenizer) -> str:
    """Lines that define `tokenizer`, in the engine's own library."""
    origin = tokenizer.origin
    imports, call = _library_loading(origin)
    lines = f"tokenizer = {call}"
    if repr(UPLOAD_FOLDER) in call:
        lines = (
            f"# Put the files in {UPLOAD_FOLDER}/, unpacked and under their usual names.\n{lines}"
        )
    if origin.added:
        imports = f"from tokenizers import AddedToken\n{imports}"
        tokens = "".join(f"    {_added_token(token)},\n" for token in origin.added)
        lines += f"\ntokenizer.add_tokens([\n{tokens}])"
    return f"{_PACKAGE * (origin.place == 'package')}{imports}\n\n{lines}"


def _added_token(token: AddedToken) -> str:
    usual = flags_of(AddedToken(token.content, special=token.special)) | {"special": False}
    flags = "".join(
        f", {flag}={value}" for flag, value in flags_of(token).items() if value != usual[flag]
    )
    return f"AddedToken({token.content!r}{flags})"


def adding(tokenizer: Tokenizer) -> str:
    return (
        f"{loading(tokenizer)}\n\n"
        "# The new IDs need rows in the model's embeddings, and training to fill them:\n"
        "# model.resize_token_embeddings(len(tokenizer))"
    )


def text_value(text: str) -> str:
    if len(text) <= LONGEST_LITERAL:
        return repr(text)
    return f"open({TEXT_FILE!r}, encoding='utf-8', newline='').read()"


def tokenizing(result: Tokenization) -> str:
    options = ", add_special_tokens=False" * (not result.add_special_tokens)
    options += ", split_special_tokens=True" * result.split_special_tokens
    special = "disallowed_special=()" if result.split_special_tokens else "allowed_special='all'"
    calls = {
        "tiktoken": f"tokenizer.encode(text, {special})",
        "sentencepiece": "tokenizer.encode(text)",
    }
    call = calls.get(result.tokenizer.origin.engine or "", f"tokenizer(text{options})['input_ids']")
    return f"{loading(result.tokenizer)}\ntext = {text_value(result.text)}\nids = {call}"


def decoding(tokens: Tokenization, skip_special_tokens: bool) -> str:
    tokenizer, is_long = tokens.tokenizer, len(tokens) > LONGEST_LITERAL
    ids = f"json.load(open({IDS_FILE!r}))" if is_long else str(tokens.ids)
    is_silent = tokens.kinds >= Kind.IGNORED
    if skip_special_tokens:
        is_silent |= np.isin(tokens.id_array, list(tokenizer.special_ids))
    silent = set(tokens.id_array[is_silent].tolist())
    kept = f"[i for i in ids if i not in {silent}]" if silent else "ids"
    is_transformers = tokenizer.origin.engine not in ("tiktoken", "sentencepiece")
    options = ", clean_up_tokenization_spaces=False" * is_transformers
    options += ", group_tokens=False" * ("CTC" in tokenizer.class_name)
    return (
        "import json\n" * is_long
        + f"{loading(tokenizer)}\nids = {ids}\ntext = tokenizer.decode({kept}{options})"
    )
