import pytest
import streamlit as st
from streamlit.components.v2 import manifest_scanner
from streamlit.testing.v1 import AppTest

from tests.support import ROOT


@pytest.fixture
def open_app(monkeypatch):
    # Each AppTest would search all installed packages for components, which takes most of its time.
    monkeypatch.setattr(manifest_scanner, "scan_component_manifests", lambda *_, **__: [])

    def open_app(page=None, secrets=None, **query):
        app = AppTest.from_file(ROOT / "Home.py", default_timeout=60)
        app.query_params.update(query)
        app.secrets.update(secrets or {})
        if page:
            (file,) = (ROOT / "pages").glob(f"?_{page}.py")
            app.switch_page(f"pages/{file.name}")
        assert not app.run().exception
        return app

    return open_app


@pytest.fixture
def hub(hub):
    st.cache_resource.clear()
    yield hub
    st.cache_resource.clear()
