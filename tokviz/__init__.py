"""See exactly what a tokenizer does to a text, and what is wrong."""

from tokviz.analysis.compare import compare_texts
from tokviz.analysis.corpus import measure_corpus
from tokviz.analysis.detokenize import detokenize
from tokviz.analysis.explain import explain
from tokviz.analysis.suggestions import suggest_tokens
from tokviz.analysis.trial import try_tokens
from tokviz.chat.render import render_chat
from tokviz.core.adding import add_tokens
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
    "add_tokens",
    "compare_texts",
    "detokenize",
    "explain",
    "load",
    "measure_corpus",
    "parse_ids",
    "render_chat",
    "suggest_tokens",
    "tokenize",
    "try_tokens",
]
