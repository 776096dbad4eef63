"""The results of the Added tokens page."""

import pandas as pd
import streamlit as st

from tokviz import Tokenization, Tokenizer, add_tokens, settings
from tokviz.analysis import snippets
from tokviz.analysis.export import export_zip
from tokviz.analysis.suggestions import suggestions
from tokviz.analysis.trial import Trial
from tokviz.inputs import text_files
from tokviz.ui import (
    cache,
    charts,
    messages,
    panels,
    picker,
    token_editor,
    token_view,
    uploads,
    widgets,
)
from tokviz.wording import plural, quote


def text_input() -> str:
    with widgets.heading("Text"):
        widgets.example_menu("added_example", token_editor.EXAMPLES)
        st.button("Clear", icon=":material/backspace:", size="small", on_click=_clear_text)
    return widgets.live_area("Text", "added_text", token_editor.FIRST_EXAMPLE["added_text"], 130)


def _clear_text() -> None:
    inputs = {"added_text": "", "added_tokens": st.session_state["added_tokens"]}
    widgets.replace_inputs("added_example", inputs, token_editor.EXAMPLES)


def before_and_after(trial: Trial) -> None:
    before, after, added = len(trial.before), len(trial.after), len(trial.positions)
    left, right = st.columns(2, gap="medium")
    with left:
        panels.figures({"Tokens before": before})
        token_view.draw(trial.before, key="before", name="Tokens before", height=230)
    with right:
        share = f" ({(before - after) / before:.0%})" if before else ""
        panels.figures(
            {
                "Tokens after": after,
                "Base": after - added,
                "Added": added,
                "Saved": f"{before - after:,}{share}",
            }
        )
        token_view.draw(trial.after, key="after", name="Tokens after", height=230)


def suggest(tokenizer: Tokenizer, text: str) -> None:
    left, right = st.columns(2, gap="medium")
    with left:
        count = widgets.number("How many", "suggestion_count", 20, 1000)
        for file in uploads.choose(
            "Suggest from a file, not from the text above", "suggestion_file"
        ):
            text, notice = text_files.read(file.open(), file.name, settings.TEXT_BYTES)
            if notice:
                messages.note(notice)
    found = cache.remember(4 * len(text), suggestions, tokenizer, text, count)
    if not found:
        left.caption("No further word of this text saves tokens without doing harm.")
        return
    tokens, savings = [each.token for each in found], [each.saving for each in found]
    with left:
        label = f"Add {plural(len(found), 'token')}, saving {sum(savings):,}"
        st.button(label, type="primary", on_click=token_editor.extend, args=(tokens,))
        charts.running_saving(savings)
    with right:
        rows = [(quote(token.content, 60), token.single_word, saving) for token, saving in found]
        panels.table(
            pd.DataFrame(rows, columns=["token", "single_word", "net saving"]), "Suggestions"
        )


def export(after: Tokenization) -> None:
    base, added = picker.base_loader(), after.tokenizer.origin.added
    widgets.download(
        "tokenizer.zip", lambda: export_zip(add_tokens(base(), added)), "tokenizer.zip"
    )
    st.caption(
        "Unpack it, and give the folder to `AutoTokenizer.from_pretrained`. Or do the same in "
        "Python:"
    )
    panels.python(snippets.adding(after.tokenizer))
