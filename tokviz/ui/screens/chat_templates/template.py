"""The template of the Chat templates page: the model's own, or the user's edit of it."""

from contextlib import suppress
from typing import NoReturn

import streamlit as st

from tokviz import Tokenizer, TokvizError, settings
from tokviz.chat.render import template_in_file
from tokviz.ui.examples.chats import STARTER
from tokviz.ui.parts import alerts, uploads, widgets
from tokviz.ui.shell import fields, picker
from tokviz.wording import quote

_MOST_KEPT = 8


def _chosen_name(tokenizer: Tokenizer) -> str | None:
    named = tokenizer.chat_templates
    candidates = fields.TEMPLATE_NAME.get(), "default", *named
    return next((name for name in candidates if name in named), None)


def current(tokenizer: Tokenizer) -> str | None:
    """The user's own text, or a name, or None to let transformers choose."""
    if fields.TEMPLATE_EDITED.is_set:
        return fields.TEMPLATE_EDITED.get()
    name = _chosen_name(tokenizer)
    return name if name == fields.TEMPLATE_NAME.get() or name != "default" else None


def chosen(tokenizer: Tokenizer) -> str | None:
    """As `current`, for a page that cannot go on without a template."""
    if not (tokenizer.chat_templates or fields.TEMPLATE_EDITED.is_set):
        offer_a_starter(tokenizer)
    return current(tokenizer)


def offer_a_starter(tokenizer: Tokenizer) -> NoReturn:
    alerts.note(
        f"{tokenizer.name} has no chat template. Start from plain ChatML, or choose a chat model."
    )
    st.button("Use a ChatML starter", type="primary", on_click=_use, args=(STARTER,))
    raise alerts.PageStopped


def _use(text: str) -> None:
    _keep_edits()
    fields.TEMPLATE_EDITED.set(text)


def _use_file(content: str, name: str) -> None:
    text, notice = template_in_file(content)
    settings.TEMPLATE_SIZE.check(len(text), f"The template in {quote(name)}", "Use a shorter one")
    _use(text)
    fields.TEMPLATE_UPLOAD.companion("taken").set(notice)


def _reset() -> None:
    _keep_edits()
    fields.TEMPLATE_EDITED.clear()
    uploads.forget_file(fields.TEMPLATE_UPLOAD)


def _keep_edits() -> None:
    edits, earlier = fields.TEMPLATE_EDITED.get(), fields.EARLIER_TEMPLATES.get()
    if edits and edits not in earlier:
        fields.EARLIER_TEMPLATES.set([*earlier, edits][-_MOST_KEPT:])


def _undo() -> None:
    """Step back. The present text goes to the far end, so that no step loses one."""
    if earlier := fields.EARLIER_TEMPLATES.get():
        present = [fields.TEMPLATE_EDITED.get()] if fields.TEMPLATE_EDITED.get() else []
        fields.EARLIER_TEMPLATES.set(present + earlier[:-1])
        fields.TEMPLATE_EDITED.set(earlier[-1])


def editor(height: int) -> None:
    own, names = "", []
    with suppress(TokvizError):  # the result shows it
        tokenizer = picker.tokenizer()
        names = list(tokenizer.chat_templates)
        own = tokenizer.chat_templates.get(_chosen_name(tokenizer) or "", "")
    is_edited = fields.TEMPLATE_EDITED.is_set
    text = fields.TEMPLATE_EDITED.get() if is_edited else own
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        if is_edited:
            help = "Go back to the model's template."
            st.button(
                "Reset", icon=":material/restart_alt:", size="small", on_click=_reset, help=help
            )
        else:
            start = own or STARTER
            st.button("Edit", icon=":material/edit:", size="small", on_click=_use, args=(start,))
        if fields.EARLIER_TEMPLATES.get():
            help = "Bring back the edits that Reset or a file replaced."
            st.button("Undo", icon=":material/undo:", size="small", on_click=_undo, help=help)
        label = "A Jinja template, or a tokenizer_config.json"
        uploads.text_menu(label, fields.TEMPLATE_UPLOAD, settings.TEXT_BYTES, _use_file)
        widgets.download("Download", text, "chat_template.jinja")
    with st.container():
        uploads.show_outcome(fields.TEMPLATE_UPLOAD)
        if notice := fields.TEMPLATE_UPLOAD.companion("taken").pop():
            alerts.note(notice)
    if is_edited:
        widgets.live_area("Template", fields.TEMPLATE_EDITED, 230)
    elif len(names) > 1:
        widgets.select("Named template", fields.TEMPLATE_NAME, names, "default")
    if text:
        room = 170 if is_edited else height - 45
        st.code(text, "django", line_numbers=True, wrap_lines=True, height=room)
