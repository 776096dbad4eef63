"""A row for each token that was scored."""

import numpy as np
import pandas as pd

from tokviz.explore.probabilities.scored import Scored


def probabilities_table(scored: Scored) -> pd.DataFrame:
    logprobs = np.array(scored.logprobs, float)
    likeliest = [others[0] if others else (None, None) for others in scored.alternatives]
    columns = {
        "position": range(len(logprobs)),
        "id": pd.array(scored.ids, "Int64"),
        "token": scored.tokens,
        "probability": np.exp(logprobs),
        "logprob": logprobs,
        "likeliest": [token for token, _ in likeliest],
        "its probability": np.exp(np.array([logprob for _, logprob in likeliest], float)),
    }
    return pd.DataFrame(columns).dropna(axis="columns", how="all")
