"""The server's settings from Streamlit's secrets, which exports no list to the environment."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import streamlit as st
from streamlit.errors import StreamlitSecretNotFoundError

from tokviz import TokvizError, settings
from tokviz.wording import quote


@contextmanager
def applied() -> Iterator[None]:
    """A setting that cannot be read is an error, because ignoring it could open the server."""
    with settings.on_server(dict(_settings_in(_secrets()))):
        settings.check_all()
        yield


def _secrets() -> Mapping[str, object]:
    try:
        return st.secrets.to_dict()
    except StreamlitSecretNotFoundError as error:
        if error.__cause__ is None:  # there is no such file
            return {}
        raise TokvizError(
            "secrets.toml is not valid TOML. Check its quotes and brackets."
        ) from error


def _settings_in(secrets: Mapping[str, object]) -> Iterator[tuple[str, str]]:
    for key, value in secrets.items():
        if key in settings.VARIABLES:
            yield key, _as_text(key, value)
        elif key.upper().startswith("TOKVIZ_"):
            raise TokvizError(f"{quote(key)} in secrets.toml is no setting. Check its spelling.")
        elif isinstance(value, Mapping):
            for name in value:
                if name.startswith("TOKVIZ_"):
                    raise TokvizError(
                        f"{quote(name)} in secrets.toml is under a [heading], where it has no "
                        "effect. Move it to the top of the file."
                    )


def _as_text(key: str, value: object) -> str:
    if isinstance(value, bool):
        return str(int(value))
    if isinstance(value, str | int):
        return str(value)
    if key in settings.LISTS and isinstance(value, list) and set(map(type, value)) <= {str}:
        return json.dumps(value)
    wanted = "a list of names in quotes" if key in settings.LISTS else "a text or a whole number"
    raise TokvizError(f"{key} in secrets.toml cannot be read. Set it to {wanted}.")
