"""Tables of facts about a tokenizer, and of what its round trip changes."""

import pandas as pd

from tokviz.core.adding import FLAGS, flags_of
from tokviz.core.tokenization import Tokenization
from tokviz.core.tokenizer import Tokenizer
from tokviz.wording import quote, visible


def facts_table(tokenizer: Tokenizer) -> pd.DataFrame:
    def pieces(ids: tuple[int, ...]) -> str:
        return " ".join(map(tokenizer.piece, ids)) or "nothing"

    facts = {
        "Source": tokenizer.name,
        "Class": tokenizer.class_name,
        "Algorithm": tokenizer.backend.algorithm,
        "Vocabulary with added tokens": f"{tokenizer.vocab_size:,}",
        "Vocabulary without added tokens": f"{tokenizer.backend.base_size:,}",
        "Maximum length": tokenizer.maximum or "not set",
        "Adds before a text": pieces(tokenizer.prefix_ids),
        "Adds after a text": pieces(tokenizer.suffix_ids),
    }
    return pd.DataFrame(facts.items(), columns=["fact", "value"])


def special_tokens_table(tokenizer: Tokenizer) -> pd.DataFrame:
    """Those that have a role come first."""
    roles: dict[int, list[str]] = {}
    for role, token_id in tokenizer.role_ids.items():
        roles.setdefault(token_id, []).append(role.removesuffix("_token"))
    ids = sorted(tokenizer.special_ids, key=lambda token_id: (token_id not in roles, token_id))
    rows = [
        (visible(tokenizer.piece(token)), token, ", ".join(roles.get(token, []))) for token in ids
    ]
    return pd.DataFrame(rows, columns=["special token", "id", "role"])


def changes_table(result: Tokenization) -> pd.DataFrame:
    rows = [
        (
            change.start,
            change.end,
            quote(change.before),
            quote(change.after),
            ", ".join(change.reasons),
        )
        for change in result.changes
    ]
    return pd.DataFrame(rows, columns=["start", "end", "text", "decoded", "change"])


def added_tokens_table(tokenizer: Tokenizer) -> pd.DataFrame:
    added = sorted(tokenizer.backend.added.items())
    rows = [
        (quote(token.content, 80), token_id, *flags_of(token).values()) for token_id, token in added
    ]
    return pd.DataFrame(rows, columns=["token", "id", *FLAGS])
