import pytest
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from streamlit.testing.v1 import AppTest

from tests.app.reading import said


def page(same_name):
    from tokviz.ui.parts import uploads
    from tokviz.ui.shell import fields

    uploads.choose_several("Files", fields.CORPUS_FILES, same_name=same_name)


def opened(same_name="replace"):
    return AppTest.from_function(page, args=[same_name], default_timeout=60).run()


def upload(app, *contents):
    app.file_uploader[0].set_value([("a.txt", each, "text/plain") for each in contents]).run()
    assert not app.exception
    return kept(app)


def kept(app):
    return [file.data for file in app.session_state["corpus_files"]]


@pytest.mark.parametrize(("same_name", "left"), [("replace", [b"2"]), ("keep", [b"1", b"2"])])
def test_files_of_one_name(same_name, left):
    app = opened(same_name)
    assert upload(app, b"1", b"2", b"2") == left
    assert "Replaced by the new upload" in said(app.caption)
    assert (app.file_uploader[0].value, len(app.button)) == ([], len(left))
    assert kept(app.button[0].click().run()) == left[1:]


def test_an_upload_is_taken_in_a_run_that_has_no_callbacks(monkeypatch):
    monkeypatch.setattr("tokviz.ui.parts.uploads.Uploader._on_change", lambda self: None)
    assert upload(opened(), b"1") == [b"1"]


def test_a_file_that_the_server_does_not_have_is_an_error(monkeypatch):
    app = opened()
    with monkeypatch.context() as restarted:
        restarted.setattr(MemoryUploadedFileManager, "get_files", lambda *_, **__: [])
        assert upload(app, b"1") == []
    assert "Upload your files again" in said(app.error)
    assert (upload(app, b"2"), said(app.error)) == ([b"2"], "")
