"""Our browser code. Each folder in assets/ is one component, with no build step."""

from functools import cache
from pathlib import Path
from typing import Any

import streamlit as st

ASSETS = Path(__file__).parent / "assets"


@cache
def _source(name: str, suffix: str) -> str | None:
    """Inline scripts cannot import each other, so the shared files and a folder's are joined."""
    files = [*ASSETS.glob(f"*.{suffix}"), *sorted((ASSETS / name).glob(f"*.{suffix}"))]
    return "\n".join(file.read_text(encoding="utf-8") for file in files) or None


def mount(name: str, *, is_isolated: bool = True, **options: Any) -> Any:
    # Registered on each use, because the registry belongs to the runtime and may be new.
    component = st.components.v2.component(
        f"tokviz_{name}",
        js=_source(name, "js"),
        css=_source(name, "css"),
        isolate_styles=is_isolated,
    )
    return component(**options)
