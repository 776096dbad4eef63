"""Our browser code. A component is a folder of scripts and style sheets, with no build step."""

from functools import cache
from pathlib import Path
from typing import Any

import streamlit as st

from tokviz import display

ASSETS = Path(__file__).parents[1] / "assets"
DISPLAY_ASSETS = Path(display.__file__).parent / "assets"


@cache
def _source(folder: Path, suffix: str) -> str | None:
    """Inline scripts cannot import each other, so the shared files and a folder's are joined."""
    files = [*DISPLAY_ASSETS.glob(f"*.{suffix}"), *sorted(folder.glob(f"*.{suffix}"))]
    return "\n".join(file.read_text(encoding="utf-8") for file in files) or None


def mount(folder: Path, *, is_isolated: bool = True, **options: Any) -> Any:
    # Registered on each use, because the registry belongs to the runtime and may be new.
    component = st.components.v2.component(
        f"tokviz_{folder.name}",
        js=_source(folder, "js"),
        css=_source(folder, "css"),
        isolate_styles=is_isolated,
    )
    return component(**options)
