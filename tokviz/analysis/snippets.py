"""The Python that gives the IDs on screen. Values are written with `repr`, so text stays text."""

from tokviz.core.kinds import Kind
from tokviz.core.tokenization import Tokenization
from tokviz.core.tokenizer import Tokenizer
from tokviz.sources import DEMO

LONGEST_LITERAL = 2_000
TEXT_FILE = "text.txt"
IDS_FILE = "ids.json"


def loading(tokenizer: Tokenizer) -> str:
    """Lines that define `tokenizer`."""
    origin = tokenizer.origin
    imports = "from transformers import AutoTokenizer"
    arguments = repr(origin.source)
    if origin.source == DEMO:
        imports = f"from importlib.resources import files\n\n{imports}"
        arguments = "str(files('tokviz') / 'demo')"
    if origin.revision:
        arguments += f", revision={origin.revision!r}"
    return f"{imports}\n\ntokenizer = AutoTokenizer.from_pretrained({arguments})"


def text_value(text: str) -> str:
    if len(text) <= LONGEST_LITERAL:
        return repr(text)
    return f"open({TEXT_FILE!r}, encoding='utf-8', newline='').read()"


def tokenizing(result: Tokenization) -> str:
    options = ""
    if not result.add_special_tokens:
        options += ", add_special_tokens=False"
    if result.split_special_tokens:
        options += ", split_special_tokens=True"
    return (
        f"{loading(result.tokenizer)}\n"
        f"text = {text_value(result.text)}\n"
        f"ids = tokenizer(text{options})['input_ids']"
    )


def decoding(tokens: Tokenization, skip_special_tokens: bool) -> str:
    is_long = len(tokens) > LONGEST_LITERAL
    ids = f"json.load(open({IDS_FILE!r}))" if is_long else str(tokens.ids)
    kept = (
        "[i for i in ids if 0 <= i < len(tokenizer)]"
        if tokens.kinds.max(initial=0) >= Kind.IGNORED
        else "ids"
    )
    skip = ", skip_special_tokens=True" * skip_special_tokens
    return (
        "import json\n" * is_long
        + f"{loading(tokens.tokenizer)}\nids = {ids}\n"
        + f"text = tokenizer.decode({kept}{skip}, clean_up_tokenization_spaces=False)"
    )
