"""The results of the Added tokens page."""

from dataclasses import replace

import streamlit as st

from tokviz import Tokenization, Tokenizer, add_tokens
from tokviz.chat import trials
from tokviz.display import snippets
from tokviz.display.scene import Scene
from tokviz.display.tables.added import suggestions_table
from tokviz.explore.added.export import export_zip
from tokviz.explore.added.suggestions import held_out_saving, suggestions
from tokviz.explore.added.trial import Trial
from tokviz.ui.parts import alerts, charts, grid, panels, token_view, uploads, widgets
from tokviz.ui.screens.added_tokens import editor
from tokviz.ui.screens.chat_templates import edits
from tokviz.ui.server import cache
from tokviz.ui.shell import fields, picker
from tokviz.wording import listing, plural, quote


def before_and_after(shown: Scene[Trial]) -> None:
    first, *others = shown.figures
    columns = st.columns(2, gap="medium")
    for column, labels, key in zip(columns, ([first], others), shown.views, strict=True):
        with column:
            panels.figures(shown.figures, labels)
            token_view.draw(shown.views, key)


def moved_ids(trial: Trial) -> None:
    """Say where an uploaded file gave a token another ID than it gets here."""
    declared = fields.ADDED_FILE_IDS.get()
    moved = [
        f"{quote(content)} gets {token_id}, not {declared[content]}"
        for content, token_id in trial.ids.items()
        if declared.get(content, token_id) != token_id
    ]
    if moved:
        alerts.note(
            f"Some IDs differ from those in the file: {listing(moved)}. To get the file's IDs, "
            "choose the tokenizer that it was made for, and add only its tokens, in their order."
        )


def suggest(tokenizer: Tokenizer, text: str) -> None:
    left, right = st.columns(2, gap="medium")
    with left:
        count = widgets.number("How many", fields.SUGGESTION_COUNT, 1000)
        label = "Suggest from a file, not from the text above"
        if read := uploads.choose_text(label, fields.SUGGESTION_FILE):
            text, notice = read
            if notice:
                alerts.note(notice)
    found = cache.remember(4 * len(text), suggestions, tokenizer, text, count)
    if not found:
        left.caption("Nothing more recurs in this text and saves tokens without doing harm.")
        return
    tokens = [suggestion.token for suggestion in found]
    savings = [suggestion.saving for suggestion in found]
    with left:
        label = f"Add {plural(len(found), 'token')}, saving {sum(savings):,}"
        st.button(label, icon=":material/add:", on_click=editor.extend, args=(tokens,))
        unseen = cache.remember(4 * len(text), held_out_saving, tokenizer, text, count)
        if unseen is None:
            st.caption("That saving is on this text, which is too short to hold a part out.")
        else:
            st.caption(
                f"**{unseen:.1%} saved on held-out text.** That is what suggestions from the first "
                "four fifths of the text save on its last fifth."
            )
        charts.running_saving(savings)
    with right:
        grid.table(suggestions_table(found), "Suggestions")


def export(after: Tokenization) -> None:
    base, added = picker.base_loader(), after.tokenizer.origin.added
    template = edits.edit_of(after.tokenizer) or ""
    if (
        template
        and trials.exchange(replace(after.tokenizer, chat_templates={"default": template})) is None
    ):
        alerts.note("Your edited chat template does not work, so the export has the model's own.")
        template = ""
    widgets.download(
        "tokenizer.zip", lambda: export_zip(add_tokens(base(), added), template), "tokenizer.zip"
    )
    edited = "It has your edited chat template, in place of the model's. " if template else ""
    st.caption(
        f"{edited}Unpack it, and give the folder to `AutoTokenizer.from_pretrained`. "
        "Or add the tokens in Python:"
    )
    panels.python(snippets.adding(after.tokenizer))
