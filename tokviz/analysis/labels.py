"""What a row of IDs is trained on, going by its labels and its attention mask."""

from collections.abc import Iterator
from enum import IntEnum

import numpy as np

from tokviz.analysis.detokenize import IGNORED_ID
from tokviz.core.characters import Ints
from tokviz.core.checks import finding_on_token
from tokviz.core.tokenization import Tokenization
from tokviz.findings import Finding
from tokviz.inputs.batches import Sample
from tokviz.wording import quote


class Use(IntEnum):
    TRAINED = 0
    OTHER_LABEL = 1
    NOT_TRAINED = 2
    ATTENDED = 3
    NOT_ATTENDED = 4


def uses(sample: Sample) -> Ints | None:
    if sample.labels is None and sample.attention_mask is None:
        return None
    found = np.full(len(sample.ids), Use.ATTENDED.value)
    if sample.labels is not None:
        labels = np.array(sample.labels)
        found = np.where(labels == sample.ids, Use.TRAINED, Use.OTHER_LABEL)
        found[labels == IGNORED_ID] = Use.NOT_TRAINED
    if sample.attention_mask is not None:
        # Padding that has a label is trained on all the same, and must show as that.
        found[np.equal(sample.attention_mask, 0) & (found > Use.OTHER_LABEL)] = Use.NOT_ATTENDED
    return found


def untrained_stop(tokens: Tokenization, used: Ints) -> Iterator[Finding]:
    tokenizer = tokens.tokenizer
    eos = tokenizer.role_ids.get("eos_token")
    is_eos = tokens.id_array == eos
    after_reply = (used[:-1] == Use.TRAINED) & ~is_eos[:-1]
    for position in np.flatnonzero(after_reply & is_eos[1:] & (used[1:] == Use.NOT_TRAINED))[:1]:
        shared = eos == tokenizer.role_ids.get("pad_token")
        fix = "It is also the pad token, so mask by attention_mask" if shared else "Give it a label"
        yield finding_on_token(
            tokens,
            int(position) + 1,
            "stop-token-not-trained",
            "warning",
            f"The {quote(tokenizer.roles['eos_token'])} after the trained text has the label -100, "
            f"so the model does not learn to stop. {fix}.",
        )
