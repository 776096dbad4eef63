"""The template's editor."""

from contextlib import suppress
from typing import NoReturn

import streamlit as st

from tokviz import Tokenizer, TokvizError, settings
from tokviz.chat import source
from tokviz.chat.render import template_in_file
from tokviz.ui.examples.chats import STARTER
from tokviz.ui.parts import alerts, components, uploads, widgets
from tokviz.ui.screens.chat_templates import edits
from tokviz.ui.shell import fields, picker
from tokviz.wording import quote

_LAYOUT = fields.TEMPLATE_EDITED.companion("layout")
_NAME_SHOWN = fields.TEMPLATE_NAME.companion("shown")


def chosen(tokenizer: Tokenizer) -> str | None:
    """As `edits.current`, for a page that cannot go on without a template."""
    if not (tokenizer.chat_templates or edits.is_edited()):
        offer_a_starter(tokenizer)
    return edits.current(tokenizer)


def offer_a_starter(tokenizer: Tokenizer) -> NoReturn:
    alerts.note(
        f"{tokenizer.name} has no chat template. Start from plain ChatML, or choose a chat model."
    )
    st.button("Use a ChatML starter", type="primary", on_click=edits.use, args=(STARTER,))
    raise alerts.PageStopped


def _use_file(content: str, name: str) -> None:
    text, notice = template_in_file(content)
    settings.TEMPLATE_SIZE.check(len(text), f"The template in {quote(name)}", "Use a shorter one")
    edits.use(text)
    fields.TEMPLATE_UPLOAD.companion("taken").set(notice)


def _reset() -> None:
    edits.use(fields.TEMPLATE_OFFERED.get())
    uploads.forget_file(fields.TEMPLATE_UPLOAD)


def _readable(text: str) -> str | None:
    """It takes many renderings, so the last answer is kept."""
    if (_LAYOUT.get() or [None])[0] != text:
        with suppress(TokvizError):
            _LAYOUT.set((text, source.readable(picker.tokenizer(), text)))
    return _LAYOUT.get()[1] if (_LAYOUT.get() or [None])[0] == text else None


def _lay_out() -> None:
    with alerts.errors_kept(_LAYOUT):
        if (text := _readable(fields.TEMPLATE_EDITED.get())) is None:
            raise TokvizError("It was left as it is, because a layout might change its prompts.")
        edits.use(text)


def editor(height: int, names: list[str], name: str | None) -> None:
    text = fields.TEMPLATE_EDITED.get()
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        label = "A Jinja template, or a tokenizer_config.json"
        uploads.text_menu(label, fields.TEMPLATE_UPLOAD, settings.TEXT_BYTES, _use_file)
        widgets.download("Download", text, "chat_template.jinja")
        # An edit is tried on the click, as trying it after each key would slow the typing.
        if source.has_a_long_line(text) and (edits.is_edited() or _readable(text)):
            help = "Give each tag a line. The prompts stay the same."
            st.button("Lay out", size="small", on_click=_lay_out, help=help)
        if edits.is_edited():
            st.button(
                "Reset", size="small", on_click=_reset, help="Go back to the model's template."
            )
        if fields.EARLIER_TEMPLATES.get():
            help = "Bring back the edit that was replaced."
            st.button("Undo", size="small", on_click=edits.undo, help=help)
    with st.container(gap=None):
        uploads.show_outcome(fields.TEMPLATE_UPLOAD)
        alerts.show_kept(_LAYOUT)
        if notice := fields.TEMPLATE_UPLOAD.companion("taken").pop():
            alerts.note(notice)
        if names[1:] and not edits.is_edited():
            _NAME_SHOWN.set(name)
            st.selectbox(
                "Named template",
                names,
                names.index(name) if name in names else 0,
                key=_NAME_SHOWN.key,
                on_change=lambda: fields.TEMPLATE_NAME.set(_NAME_SHOWN.get()),
            )
    widgets.live_area("Template", fields.TEMPLATE_EDITED, height - 115, "A Jinja template")


def go_to_line(line: int) -> None:
    fields.CHAT_VIEW.set("template")
    fields.CHAT_GO_TO.set(("line", line, fields.RUNS.get()))


def marks(payload: bytes) -> None:
    """Its script draws behind the editor, and lists the conversation here."""
    folder = components.ASSETS / "template_editor"
    components.mount(folder, is_isolated=False, key="template_marks", data=payload)
