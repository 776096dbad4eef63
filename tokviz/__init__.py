"""See exactly what a tokenizer does to a text, and what is wrong."""

from tokviz.analysis.compare import compare_texts
from tokviz.analysis.detokenize import detokenize
from tokviz.chat.render import render_chat
from tokviz.core.tokenization import Tokenization, tokenize
from tokviz.core.tokenizer import Tokenizer
from tokviz.errors import TokvizError
from tokviz.findings import Finding
from tokviz.inputs.ids import parse_ids
from tokviz.sources import load

__all__ = [
    "Finding",
    "Tokenization",
    "Tokenizer",
    "TokvizError",
    "compare_texts",
    "detokenize",
    "load",
    "parse_ids",
    "render_chat",
    "tokenize",
]
