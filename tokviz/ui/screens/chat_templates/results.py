"""The results of the Chat templates page."""

from collections.abc import Iterator

import streamlit as st

from tokviz import Finding, TokvizError
from tokviz.chat.render import RefusedError
from tokviz.display import snippets, template_marks
from tokviz.display.scene import Scene
from tokviz.display.tables.chats import messages_table, owners, training_json
from tokviz.examples.from_messages import FromMessages
from tokviz.ui.parts import alerts, grid, panels, token_view, widgets
from tokviz.ui.screens.chat_templates import edits, template
from tokviz.ui.screens.chat_templates.scene import shading
from tokviz.ui.shell import fields
from tokviz.ui.shell.navigation import Sidebar, page_file
from tokviz.wording import listing

_MOST_LINES = 4
_MASK_SOURCES = {
    "template": "The loss mask is the template's own.",
    "derived": "The loss mask is derived, as the template has no generation tags.",
    "unavailable": "The loss mask cannot be determined. Add generation tags to the template.",
}


def view(shown: Scene[FromMessages | None], sidebar: Sidebar) -> None:
    example = shown.result
    assert example  # a run has committed its template
    with st.container(gap=None):
        with st.container(
            horizontal=True, vertical_alignment="bottom", horizontal_alignment="distribute"
        ):
            panels.figures(shown.figures)
            colouring = widgets.choice("Colour by", fields.CHAT_COLOUR_BY, hide_label=True)
        alerts.caption(" ".join([_mask_source(example), *_about_the_template(example)]))
    if shading(example, colouring) is None:
        sidebar.offer_colours()
    token_view.draw(shown.views, "chat")
    if notice := example.rendering.request.conversation.notice:
        alerts.caption(notice)


def _about_the_template(example: FromMessages) -> Iterator[str]:
    if edits.is_edited():
        yield "The template is edited."
    elif others := edits.others():
        yield f"Your edit for {listing(others, 2)} is kept, and not used here."
    if example.origins is None:
        yield "This template could not be traced."


def failure(error: TokvizError) -> int | None:
    """Returns its line in the template."""
    alerts.show(error)
    line = error.refusal.line if isinstance(error, RefusedError) else None
    if line:
        st.button(f"Go to line {line}", size="small", on_click=template.go_to_line, args=(line,))
    return line


def ways_to_lines(findings: list[Finding]) -> None:
    lines = {found.place.template_line: found.headline for found in reversed(findings)}
    with st.container(horizontal=True, gap="xsmall"):
        for line in sorted(filter(None, lines))[:_MOST_LINES]:
            label = f"Go to line {line}: {lines[line]}"
            st.button(
                label,
                size="small",
                type="tertiary",
                icon=":material/my_location:",
                on_click=template.go_to_line,
                args=(line,),
            )


def marks(example: FromMessages | None, error_line: int | None) -> None:
    has_area = fields.CHAT_VIEW.get() == "template"
    text = fields.TEMPLATE_EDITED.get() if has_area else ""
    chat, findings = (example.rendering, example.findings) if example and has_area else (None, [])
    more = {"error": error_line, "go": fields.CHAT_GO_TO.get(), "hasArea": has_area}
    template.marks(template_marks.pack(text, chat, findings, **more))


def _mask_source(example: FromMessages) -> str:
    is_completion = example.rendering.layout.prompt is not None
    source = (
        "The loss mask is the completion." if is_completion else _MASK_SOURCES[example.mask_source]
    )
    has_weights = any(message.get("weight") == 0 for message in example.rendering.messages)
    return source + (" Replies with a weight of 0 are left out." if has_weights else "")


def prompt(example: FromMessages) -> None:
    panels.plain_text(example.text, "prompt.txt")
    label = "input_ids" if example.assistant_mask is None else "input_ids and labels"
    widgets.download(label, training_json(example), "sample.json")


def tokens_per_message(example: FromMessages) -> None:
    owner = owners(example.rendering)
    if owner is None:
        alerts.note("This template rewrites its messages too much to tell which text is whose.")
    else:
        grid.table(messages_table(example, owner), "Tokens in each message")


def python(example: FromMessages) -> None:
    if example.tokenizer.origin.engine:
        panels.python_for(example.tokens)
    else:
        panels.python(snippets.rendering(example.rendering))


def way_to_the_audit() -> None:
    st.page_link(page_file(fields.AUDIT), label="Audit data", icon=":material/arrow_forward:")
    st.caption("The audit has a page of its own. It uses the template that is chosen here.")
