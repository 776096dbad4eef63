"""What follows each keystroke on the Compare page."""

from collections.abc import Sequence

from tokviz import Tokenization, Tokenizer, TokvizError, detokenize
from tokviz.display.payload import Look, Style
from tokviz.display.scene import Scene
from tokviz.explore.compare.comparison import Comparison
from tokviz.inputs.batches import one_row
from tokviz.ui.parts import token_view
from tokviz.ui.parts.panels import VERDICTS
from tokviz.ui.server import cache
from tokviz.ui.server.live import Typed


def make(
    tokenizers: Sequence[Tokenizer],
    typed: Typed,
    style: Style,
    forms: Sequence[str],
    **options: bool,
) -> Scene[Comparison]:
    sides = []
    for name, content, form in zip("AB", typed.values(), forms, strict=True):
        try:
            sides.append(_tokens(tokenizers[0], content, form, **options))
        except TokvizError as error:
            raise TokvizError(f"{name}: {error}") from error
    a, b = sides
    found = cache.remember(a.size + b.size, Comparison, a, b)
    return Scene(
        found,
        token_view.packed_sides(
            found.pictures, [Look(f"view_{name}", style, 230, name) for name in "AB"]
        ),
        {
            "Tokens in A": len(a),
            "Tokens in B": len(b),
            "Difference": f"{len(b) - len(a):+,}" if len(a) != len(b) else 0,
            "Shared prefix": found.shared_prefix,
            "Same count": VERDICTS[found.same_count],
            "Same positions": VERDICTS[found.same_positions],
            "Same IDs": VERDICTS[found.same_ids],
        },
    )


def _tokens(
    tokenizer: Tokenizer, content: str, form: str, *, add_special_tokens: bool, mid_sentence: bool
) -> Tokenization:
    if form == "ids":
        ids = cache.remember(len(content), one_row, content)
        return cache.remember(len(content), detokenize, tokenizer, ids).tokens
    text = f" {content}" if mid_sentence else content
    return cache.tokenize(tokenizer, text, add_special_tokens=add_special_tokens)
