"""The Python that gives the IDs on screen. Values are written with `repr`, so text stays text."""

import numpy as np
from tokenizers import AddedToken

from tokviz.chat.render import Chat
from tokviz.chat.sanitizing import SANITIZE
from tokviz.core.adding import flags_of
from tokviz.core.kinds import Kind
from tokviz.core.tokenization import Tokenization
from tokviz.core.tokenize import Composite
from tokviz.core.tokenizer import Origin, Tokenizer
from tokviz.sources.gguf.pipeline import LLAMA_CPP

LONGEST_LITERAL = 2_000
TEXT_FILE = "text.txt"
IDS_FILE = "ids.json"


def _loader(origin: Origin) -> tuple[str, str]:
    """The import of the engine's own loader, and the call of it."""
    location = origin.location.expression
    if origin.engine == LLAMA_CPP:
        return "import tokviz", f"tokviz.load({location})"
    if origin.engine == "tiktoken":
        return "import tiktoken", f"tiktoken.get_encoding({location})"
    if origin.engine == "sentencepiece":
        imports = "from sentencepiece import SentencePieceProcessor"
        return imports, f"SentencePieceProcessor(model_file={location})"
    if origin.engine == "tokenizer.json":
        imports = "from transformers import TokenizersBackend"
        return imports, f"TokenizersBackend(tokenizer_file={location})"
    options = dict(origin.supplied)
    loader = options.pop("tokenizer_class", "AutoTokenizer")
    arguments = "".join(f", {name}={value!r}" for name, value in options.items())
    return f"from transformers import {loader}", f"{loader}.from_pretrained({location}{arguments})"


def loading(tokenizer: Tokenizer) -> str:
    """Lines that define `tokenizer`, in the engine's own library."""
    origin = tokenizer.origin
    loader_import, call = _loader(origin)
    imports, lines = [origin.location.imports, loader_import], [f"tokenizer = {call}"]
    if origin.location.comment:
        lines.insert(0, f"# {origin.location.comment}")
    if origin.added:
        imports.insert(1, "from tokenizers import AddedToken")
        tokens = [f"    {_added_token(token)}," for token in origin.added]
        is_ours = origin.engine == LLAMA_CPP
        call = "tokenizer = tokviz.add_tokens(tokenizer, [" if is_ours else "tokenizer.add_tokens(["
        lines += [call, *tokens, "])"]
    return "\n".join([*filter(None, imports), "", *lines])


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
    options, text, second = "", result.text, ""
    if isinstance(result, Composite):
        is_ours = result.tokenizer.origin.engine == LLAMA_CPP
        first, pair, limit, strategy = result.inputs
        text = str(first)
        if pair is not None:
            second, options = f"\npair = {pair!r}", ", pair=pair" if is_ours else ", pair"
        if limit and strategy == "only_second":
            options += f", truncation={strategy!r}, max_length={limit}"
        elif limit:
            options += f"{'' if is_ours else ', truncation=True'}, max_length={limit}"
    if not result.add_special_tokens:
        options += ", add_special_tokens=False"
    if result.split_special_tokens not in (None, result.tokenizer.backend.splits_special):
        options += f", split_special_tokens={result.split_special_tokens}"
    special = "disallowed_special=()" if result.split_special_tokens else "allowed_special='all'"
    calls = {
        "tiktoken": f"tokenizer.encode(text, {special})",
        "sentencepiece": "tokenizer.encode(text)",
        LLAMA_CPP: f"tokviz.tokenize(tokenizer, text{options}).ids\n"
        "# The same as: llama-tokenize -m MODEL.gguf -f text.txt --no-escape --ids",
    }
    call = calls.get(result.tokenizer.origin.engine or "", f"tokenizer(text{options})['input_ids']")
    return f"{loading(result.tokenizer)}\ntext = {text_value(text)}{second}\nids = {call}"


def decoding(tokens: Tokenization, skip_special_tokens: bool) -> str:
    tokenizer, is_long = tokens.tokenizer, len(tokens) > LONGEST_LITERAL
    ids = f"json.load(open({IDS_FILE!r}))" if is_long else str(tokens.ids)
    is_silent = tokens.kinds >= Kind.IGNORED
    if skip_special_tokens:
        is_silent |= np.isin(tokens.id_array, list(tokenizer.special_ids))
    silent = set(tokens.id_array[is_silent].tolist())
    kept = f"[i for i in ids if i not in {silent}]" if silent else "ids"
    if tokenizer.origin.engine not in ("tiktoken", "sentencepiece", LLAMA_CPP):
        kept += ", clean_up_tokenization_spaces=False"
    if "CTC" in tokenizer.class_name:
        kept += ", group_tokens=False"
    is_ours = tokenizer.origin.engine == LLAMA_CPP
    call = f"tokviz.detokenize(tokenizer, {kept}).text" if is_ours else f"tokenizer.decode({kept})"
    code = f"{loading(tokenizer)}\nids = {ids}\ntext = {call}"
    return f"import json\n{code}" if is_long else code


def rendering(chat: Chat) -> str:
    """For the transformers engine, whose loading brings the template along."""
    request, conversation = chat.request, chat.request.conversation
    sanitizes = chat.sanitized or conversation.variables.get(SANITIZE)  # that gives no mask
    settings: dict[str, object] = {
        "tools": conversation.tools,
        "documents": conversation.documents,
        "chat_template": request.template or chat.tokenizer.processor_template,
        "add_generation_prompt": request.add_generation_prompt or None,
        "continue_final_message": request.continue_final_message or None,
        "return_assistant_tokens_mask": (chat.layout.tagged is not None and not sanitizes) or None,
    }
    arguments = [f"{name}={value!r}" for name, value in settings.items() if value is not None]
    if conversation.variables:
        arguments.append(f"**{conversation.variables!r}")
    messages = "".join(f"    {message!r},\n" for message in conversation.messages)
    listed = "".join(f"    {argument},\n" for argument in ["messages", *arguments])
    return (
        f"{loading(chat.tokenizer)}\nmessages = [\n{messages}]\n"
        f"encoding = tokenizer.apply_chat_template(\n{listed})\nids = encoding['input_ids']"
    )
