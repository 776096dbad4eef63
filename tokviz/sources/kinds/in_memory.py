"""A tokenizer that the user has loaded already. It has no files."""

from tokviz.core.objects import AnyTokenizer, as_tokenizer
from tokviz.core.tokenizer import Tokenizer
from tokviz.sources.checkpoint import Checkpoint
from tokviz.sources.source import Source


class InMemory(Source):
    def __init__(self, tokenizer: AnyTokenizer) -> None:
        self._tokenizer = as_tokenizer(tokenizer)
        self.name = self._tokenizer.name

    def build(self, checkpoint: Checkpoint, engine: str | None = None) -> Tokenizer:
        return self._tokenizer
