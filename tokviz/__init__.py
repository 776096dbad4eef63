"""See exactly what a tokenizer does to a text, and what is wrong."""

from tokviz.core.tokenization import Tokenization, tokenize
from tokviz.core.tokenizer import Tokenizer
from tokviz.errors import TokvizError
from tokviz.findings import Finding
from tokviz.sources import load

__all__ = ["Finding", "Tokenization", "Tokenizer", "TokvizError", "load", "tokenize"]
