"""What an edit has changed, in the template and in the tokens."""

import difflib
from dataclasses import replace

import streamlit as st

from tokviz.chat import source
from tokviz.chat.render import render
from tokviz.core.view import side_by_side
from tokviz.display.payload import Look
from tokviz.examples.from_messages import FromMessages
from tokviz.ui.parts import alerts, token_view
from tokviz.ui.screens.chat_templates import edits
from tokviz.ui.shell import fields

_NAMES = ("the original", "your edit")


def draw(example: FromMessages) -> None:
    original = fields.TEMPLATE_OFFERED.get()
    if not (original and edits.is_edited()):
        return
    with st.expander("What your edit changes", expanded=True), alerts.errors(stop=False):
        edited = fields.TEMPLATE_EDITED.get()
        # An edit of the readable layout is compared with that.
        shortest = min(
            (_diff(text, edited) for text in (original, source.laid_out(original))), key=len
        )
        is_long = shortest.count("\n") > 10
        st.code(
            shortest or "Only its layout.",
            "diff",
            wrap_lines=True,
            height=260 if is_long else "content",
        )
        chat = example.rendering
        before = render(chat.tokenizer, replace(chat.request, template=original))
        if before.ids == chat.ids:
            st.caption("The tokens of this conversation are the same.")
            return
        pictures = side_by_side([before.tokens, chat.tokens], _NAMES)
        looks = [
            Look(key, token_view.style(), 260, show_ids=False) for key in ("original", "edited")
        ]
        views = token_view.packed_sides(pictures, looks)
        for column, look, picture in zip(st.columns(2), looks, pictures, strict=True):
            with column:
                st.caption(f"{picture.title.capitalize()}: {len(picture.tokens):,} tokens")
                token_view.draw(views, look.key)


def _diff(before: str, after: str) -> str:
    lines = difflib.unified_diff(before.split("\n"), after.split("\n"), n=1, lineterm="")
    return "\n".join(list(lines)[2:])
