"""Which of a dataset's rows use a token whose embedding may be untrained."""

from dataclasses import dataclass, field

from tokviz.checks.audit.summary import Summary
from tokviz.core.tokenizer import Tokenizer
from tokviz.sources.stored import UnreadError
from tokviz.weights.embeddings import Embeddings
from tokviz.weights.files import Weights
from tokviz.weights.reading import read_embeddings
from tokviz.weights.reference import token_count
from tokviz.weights.untrained import Use


@dataclass
class TokenUses:
    weights: Weights
    embeddings: Embeddings | None = None
    problem: str = ""
    """Why `embeddings` is None."""
    suspects: frozenset[int] = frozenset()
    first: dict[Use, tuple[int, str]] = field(default_factory=dict)
    """The number and the place of the first row with each use."""

    @classmethod
    def watching(cls, weights: Weights, tokenizer: Tokenizer) -> "TokenUses":
        try:
            embeddings = read_embeddings(weights, tokenizer)
        except UnreadError as reason:
            return cls(weights, problem=str(reason))
        without_row = range(len(embeddings.input), token_count(tokenizer))
        return cls(weights, embeddings, suspects=frozenset([*embeddings.flawed, *without_row]))

    def add(self, row: Summary) -> None:
        for use in row.uses:
            self.first.setdefault(use, (row.number, row.where))
