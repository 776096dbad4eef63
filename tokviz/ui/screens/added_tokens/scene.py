"""What follows each keystroke on the Added tokens page."""

from collections.abc import Sequence

from tokenizers import AddedToken

from tokviz import Tokenizer, try_tokens
from tokviz.display.payload import Look, Style
from tokviz.display.scene import Scene
from tokviz.explore.added.trial import Trial
from tokviz.inputs import token_lists
from tokviz.inputs.token_lists import TokenRecord
from tokviz.ui.parts import token_view
from tokviz.ui.server import cache, live
from tokviz.ui.shell import fields


def show(base: Tokenizer, text: str) -> Scene[Trial]:
    typed, records = {fields.ADDED_TEXT.key: text}, fields.ADDED_TOKENS.get()
    if fields.ADDED_VIEW.get() == "lines":
        typed[fields.ADDED_LINES.key] = fields.ADDED_LINES.get()
    known = token_lists.flagged(records, fields.ADDED_FLAGS.get())
    return live.scene(_make, [base], typed, style=token_view.style(), records=records, known=known)


def _make(
    tokenizers: Sequence[Tokenizer],
    typed: live.Typed,
    style: Style,
    records: list[TokenRecord],
    known: dict[str, TokenRecord],
) -> Scene[Trial]:
    lines, text = typed.get(fields.ADDED_LINES.key), typed[fields.ADDED_TEXT.key]
    on_lines = [record["content"] for record in records if token_lists.fits_a_line(record)]
    if lines is not None and token_lists.from_lines(lines) != on_lines:
        records = token_lists.edited_as_lines(records, known, lines)
    tokens = [AddedToken(**record) for record in records]
    trial = cache.remember(len(text), try_tokens, tokenizers[0], tokens, text)
    before, after, added = len(trial.before), len(trial.after), len(trial.positions)
    share = f" ({(before - after) / before:.0%})" if before else ""
    return Scene(
        trial,
        token_view.packed(trial.before, Look("before", style, 230, "Tokens before"))
        | token_view.packed(trial.after, Look("after", style, 230, "Tokens after")),
        {
            "Tokens before": before,
            "Tokens after": after,
            "Base": after - added,
            "Added": added,
            "Saved": f"{before - after:,}{share}",
        },
    )
