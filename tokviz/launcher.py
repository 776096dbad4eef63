"""Start the app from an installed package or a checkout."""

import os
from functools import cache
from itertools import pairwise
from pathlib import Path

from tokviz import settings

_PACKAGE = Path(__file__).parent
_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_HOSTS = "STREAMLIT_SERVER_ALLOWED_HOSTS"
_ON_ONES_OWN_COMPUTER = {
    "TOKVIZ_LOCAL_FILES": "1",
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
        environment["TOKVIZ_CACHE_BYTES"] = str(min(settings.memory_bytes() // 4, 2_000_000_000))
    if is_loopback and os.environ.get("TOKVIZ_LOCAL_FILES", "1") == "1":
        # Or any web page could point a name of its own at this address, and read local files.
        environment[_HOSTS] = " ".join(_LOOPBACK)
    return environment


def start(streamlit_flags: list[str]) -> None:
    from streamlit.web.cli import main as streamlit

    environment = environment_for(streamlit_flags)
    for name, value in environment.items():
        os.environ.setdefault(name, value)
    # Under other host names, as behind a proxy, it has other visitors than its user.
    hosts = os.environ.get(_HOSTS, "").split()
    is_overruled = any("allowedHosts" in flag for flag in streamlit_flags)
    if _HOSTS in environment and set(hosts) <= set(_LOOPBACK) and not is_overruled:
        settings.ON_OWN_COMPUTER.set()
    streamlit(["run", str(home_script()), *streamlit_flags], prog_name="tokviz")
