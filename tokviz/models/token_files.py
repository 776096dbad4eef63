"""Whether a tokenizer's files say what they mean."""

from collections import Counter

from tokviz.core.model_kind import ModelKind
from tokviz.core.tokenizer import Tokenizer
from tokviz.findings import Fault, Faults, Place
from tokviz.sources.checkpoint import Checkpoint, parse_config
from tokviz.wording import listing, quote

_CONFIG, _PIPELINE = "tokenizer_config.json", "tokenizer.json"
_SAVE_AGAIN = "Take the post_processor in tokenizer.json from the model that this was made from."


def in_the_vocabulary(checkpoint: Checkpoint) -> Faults:
    """Each entry must have an ID of its own."""
    files = checkpoint.files
    if _PIPELINE in files or "vocab.json" in files:
        file = _PIPELINE if _PIPELINE in files else "vocab.json"
        parsed = parse_config(files[file], file)
        table = parsed.get("model", {}).get("vocab") if file == _PIPELINE else parsed
        ids = [at for at in table.values() if type(at) is int] if isinstance(table, dict) else []
        if len(set(ids)) < len(ids):
            ((shared, _),) = Counter(ids).most_common(1)
            tokens = listing(quote(token) for token, at in table.items() if at == shared)
            problem = f"{tokens} have the same ID, {shared}, so the model cannot tell them apart."
            yield Fault(problem, Place.in_file(file, "vocab"), "Give each token its own ID.")
    elif "vocab.txt" in files:
        lines = (
            files["vocab.txt"]
            .decode(errors="replace")
            .replace("\r\n", "\n")
            .rstrip("\n")
            .split("\n")
        )
        empty = [number for number, line in enumerate(lines, 1) if not line]
        if empty[1:] and empty[1] == empty[0] + 1:
            problem = (
                f"Lines {empty[0]:,} and {empty[1]:,} are both empty, as when a token is a line "
                "break. A token's ID is its line, so every later ID is one too high."
            )
            fix = "Put one placeholder, such as [newline], in the place of the two."
            yield Fault(problem, Place("vocab.txt", file="vocab.txt", line=empty[0]), fix)
        elif repeated := [line for line, count in Counter(lines).items() if count > 1]:
            line = lines.index(repeated[0]) + 1
            problem = (
                f"{quote(repeated[0])} is on line {line:,} and on a later one, so no text gives "
                f"the ID {line - 1}."
            )
            fix = "Unless the model was trained so, restore the token that stood there."
            yield Fault(problem, Place("vocab.txt", file="vocab.txt", line=line), fix, is_note=True)


def around_a_text(tokenizer: Tokenizer, checkpoint: Checkpoint) -> Faults:
    """The special tokens that are put there must be the ones that are named, and needed."""
    inserted, ids = [*tokenizer.prefix_ids, *tokenizer.suffix_ids], tokenizer.role_ids
    place = Place.in_file(_PIPELINE, "post_processor")
    special = tokenizer.special_ids | set(tokenizer.backend.added)
    if plain := [token for token in inserted if token not in special]:
        named = listing(f"{quote(tokenizer.piece(token))} ({token})" for token in plain)
        problem = f"It puts {named} around every text, and that is no special token."
        yield Fault(problem, place, "Give each special token there its ID in this vocabulary.")
        return
    if tokenizer.declared_kind == ModelKind.ENCODER and {"cls_token", "sep_token"} <= ids.keys():
        needed = {"cls_token": "the encoder reads every text without it"}
    elif tokenizer.declared_kind == ModelKind.ENCODER_DECODER and not tokenizer.chat_templates:
        needed = {"eos_token": "no label ends with it, and the model never learns to stop"}
    else:
        sides = {"bos": tokenizer.prefix_ids, "eos": tokenizer.suffix_ids}
        asked = (
            role
            for role in sides
            if checkpoint.config(_CONFIG).get(f"add_{role}_token") and not sides[role]
        )
        needed = {f"{role}_token": f"add_{role}_token in {_CONFIG} has no effect" for role in asked}
    for role in [role for role in needed if role in ids and ids[role] not in inserted][:1]:
        problem = f"It does not add {quote(tokenizer.roles[role])} to a text, so {needed[role]}."
        yield Fault(problem, place, _SAVE_AGAIN)
