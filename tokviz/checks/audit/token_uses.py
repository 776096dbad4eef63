"""Which of a dataset's rows use a token whose embedding may be untrained."""

from dataclasses import dataclass, field

from tokviz.chat import stops
from tokviz.checks.audit.summary import Summary
from tokviz.core.tokenizer import Tokenizer
from tokviz.findings import Place
from tokviz.sources.stored import UnreadError
from tokviz.weights.embeddings import Embeddings
from tokviz.weights.files import Weights
from tokviz.weights.reading import read_embeddings
from tokviz.weights.reference import token_count
from tokviz.weights.untrained import Needs, Use, how_to_train, unread


@dataclass
class TokenUses:
    weights: Weights
    embeddings: Embeddings | None = None
    problem: str = ""
    """Why `embeddings` is None."""
    suspects: frozenset[int] = frozenset()
    first: dict[Use, Place] = field(default_factory=dict)
    """The first row with each use."""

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
            self.first.setdefault(use, row.source.place(row.number))

    def needs(self, tokenizer: Tokenizer, reply_ending: list[int]) -> Needs:
        if self.embeddings is None:
            raise unread(self.problem)
        used_stops = [use.id for use in self.first if stops.is_stop(tokenizer, use.id)]
        # The user may be about to resize the model, which the files cannot show.
        rows = len(self.embeddings.input)
        uses = {use._replace(is_certain=use.id < rows): place for use, place in self.first.items()}
        endings = {*reply_ending, *used_stops, *tokenizer.stop_ids}
        return Needs(tokenizer, self.embeddings, uses, endings, how_to_train(self.weights))
