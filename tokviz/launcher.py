"""Start the app from an installed package or a checkout."""

import os
from functools import cache
from itertools import pairwise
from pathlib import Path

_PACKAGE = Path(__file__).parent
_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_ON_ONES_OWN_COMPUTER = {
    "TOKVIZ_LOCAL_FILES": "1",
    "TOKVIZ_CACHE_BYTES": "2000000000",
    "TOKVIZ_MAX_EMBEDDING_BYTES": "20000000000",
}


@cache
def home_script() -> Path:
    """A wheel carries the app inside the package; a checkout has it beside the package."""
    packaged = _PACKAGE / "app" / "Home.py"
    return packaged if packaged.exists() else _PACKAGE.parent / "Home.py"


def environment_for(streamlit_flags: list[str]) -> dict[str, str]:
    """Loopback unless the user says otherwise; and there alone, the app may read local files."""
    address = os.environ.get("STREAMLIT_SERVER_ADDRESS", "127.0.0.1")
    words = [part for flag in streamlit_flags for part in flag.split("=", 1)]
    for flag, value in pairwise(words):
        address = value if flag == "--server.address" else address
    is_loopback = address in _LOOPBACK
    environment = {"STREAMLIT_SERVER_ADDRESS": address}
    if is_loopback:
        environment |= _ON_ONES_OWN_COMPUTER
    if is_loopback and os.environ.get("TOKVIZ_LOCAL_FILES", "1") == "1":
        # Or any web page could point a name of its own at this address, and read local files.
        environment["STREAMLIT_SERVER_ALLOWED_HOSTS"] = " ".join(_LOOPBACK)
    return environment


def start(streamlit_flags: list[str]) -> None:
    from streamlit.web.cli import main as streamlit

    for name, value in environment_for(streamlit_flags).items():
        os.environ.setdefault(name, value)
    streamlit(["run", str(home_script()), *streamlit_flags], prog_name="tokviz")
