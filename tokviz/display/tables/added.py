"""Added tokens as tables."""

import pandas as pd

from tokviz.core.pieces import readable
from tokviz.explore.added.suggestions import Suggestion
from tokviz.explore.added.trial import Trial
from tokviz.wording import quote


def trial_table(trial: Trial) -> pd.DataFrame:
    base = trial.before.tokenizer
    pieces = base.backend.encode([token.content for token in trial.tokens])
    rows = [
        (
            quote(token.content),
            trial.ids[token.content],
            " ".join(quote(readable(data)) for data in base.token_bytes(ids)),
            len(trial.matches(token)),
            trial.savings[token.content],
        )
        for token, ids in zip(trial.tokens, pieces, strict=True)
    ]
    return pd.DataFrame(rows, columns=["token", "id", "replaces", "matches", "net saving"])


def suggestions_table(found: list[Suggestion]) -> pd.DataFrame:
    rows = [(quote(token.content, 60), token.single_word, saving) for token, saving in found]
    return pd.DataFrame(rows, columns=["token", "single_word", "net saving"])
