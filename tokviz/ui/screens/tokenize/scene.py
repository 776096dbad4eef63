"""What follows each keystroke on the Tokenize page."""

from collections.abc import Sequence
from typing import Any

from tokviz import Tokenization, Tokenizer
from tokviz.core.counts import count
from tokviz.display.payload import Look, Style
from tokviz.display.scene import Scene
from tokviz.display.shading import by_training
from tokviz.ui.parts import token_view
from tokviz.ui.server import cache
from tokviz.ui.server.live import Typed
from tokviz.ui.shell import fields


def make(
    tokenizers: Sequence[Tokenizer],
    typed: Typed,
    style: Style,
    barely_trained: frozenset[int] = frozenset(),
    **options: Any,
) -> Scene[Tokenization]:
    result = cache.tokenize(
        tokenizers[0], typed[fields.TEXT.key], pair=typed.get(fields.PAIR.key), **options
    )
    sizes = cache.remember(result.size, count, result)
    per_token = sizes.characters_per_token
    shading = by_training(result.ids, barely_trained) if barely_trained else None
    return Scene(
        result,
        token_view.packed(result, Look("tokens", style, 370, reports_selection=True), shading),
        {
            "Tokens": sizes.tokens,
            "Characters": sizes.characters,
            "Characters per token": f"{per_token:.2f}" if per_token else None,
            "Lost characters": sizes.lost_chars,
        },
    )
