"""Start the app from an installed package or a checkout."""

import os
from pathlib import Path

_PACKAGE = Path(__file__).parent


def home_script() -> Path:
    """A wheel carries the app inside the package; a checkout has it beside the package."""
    packaged = _PACKAGE / "app" / "Home.py"
    return packaged if packaged.exists() else _PACKAGE.parent / "Home.py"


def start(streamlit_flags: list[str]) -> None:
    from streamlit.web.cli import main as streamlit

    os.environ.setdefault("STREAMLIT_SERVER_ADDRESS", "127.0.0.1")  # a flag outranks this
    streamlit(["run", str(home_script()), *streamlit_flags], prog_name="tokviz")
