"""Check a model, for a running server. Nothing is sent until the button is pressed."""

import streamlit as st

from tokviz import TokvizError, settings
from tokviz.checks.server.check import ServerCheck, check_server
from tokviz.checks.server.connection import MOST_REQUESTS, is_address
from tokviz.ui.parts import alerts, widgets
from tokviz.ui.screens import check_model
from tokviz.ui.server import loading
from tokviz.ui.server.loading import Selection
from tokviz.ui.shell import fields


def inputs() -> None:
    widgets.line("The server's address", fields.CHECK_SERVER, "http://127.0.0.1:8080")
    widgets.line("Its model", fields.CHECK_SERVER_MODEL, "Needed only if it has several")


def checked(base: Selection | None, texts: list[str]) -> ServerCheck | None:
    """A result is shown only while the inputs are those that it was made for."""
    if not settings.allows_local_files():
        raise TokvizError(
            "This app calls no address that a visitor gives. Run tokviz on your own computer, "
            "and check the server from there."
        )
    address, model = fields.CHECK_SERVER.get().strip(), fields.CHECK_SERVER_MODEL.get().strip()
    asked = address, model, base and loading.recipe(base)[0], texts
    is_pressed, progress = st.button("Ask the server", type="primary"), st.empty()
    if is_pressed:
        fields.CHECK_SERVER_RESULT.clear()
        if not is_address(address):
            raise TokvizError(
                "That is no server's address. Give one such as http://127.0.0.1:8080."
            )
        own = [[{"role": "user", "content": text}] for text in texts]
        try:
            result = check_server(
                address,
                base and loading.load(base),
                model or None,
                own,
                lambda count: progress.progress(count / MOST_REQUESTS, f"Request {count}"),
            )
        finally:
            progress.empty()
        fields.CHECK_SERVER_RESULT.set((asked, result))
    kept: tuple[object, ServerCheck] | None = fields.CHECK_SERVER_RESULT.get()
    if kept and kept[0] == asked:
        return kept[1]
    st.caption(
        "This sends a few short conversations to llama-server, Ollama or vLLM, and compares its "
        "prompts and IDs with those of the base model."
    )
    return None


def verdict(result: ServerCheck) -> None:
    with st.container(gap=None):
        alerts.verdict(result.report)
        alerts.caption(" ".join([*result.report.details, *result.notices]))
    alerts.findings(result.findings)


def prompts(result: ServerCheck) -> None:
    if result.pictures:
        check_model.sides(result.pictures, 380, show_ids=False)
    elif result.prompt is not None:
        st.caption("The server's prompt")
        st.code(result.prompt[:20_000], language=None, wrap_lines=True)
