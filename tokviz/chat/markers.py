"""The control tokens of well-known chat formats."""

import re

from tokviz.core.tokenizer import Tokenizer

_WELL_KNOWN = re.compile(
    r"<\|(?:im_start|im_end|im_sep|endoftext|eot_id|eom_id|(?:start|end)_header_id"
    r"|(?:begin|end)_of_text|system|user|assistant|end|start|channel|message|return)\|>"
    r"|<｜[^｜\n]{1,30}｜>|\[/?INST\]|<</?SYS>>|<(?:start|end)_of_turn>"
)


def foreign_markers(tokenizer: Tokenizer, text: str) -> list[str]:
    """Those in `text` that are no token of this tokenizer."""
    found = dict.fromkeys(_WELL_KNOWN.findall(text))
    return [marker for marker in found if not tokenizer.is_one_token(marker)]
