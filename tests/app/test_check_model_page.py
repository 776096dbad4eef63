import json

from tests.app.reading import said
from tests.mock_hub import DEMO_FILES
from tests.sources.gguf.writing import every_pair_merges
from tests.support import GPT2
from tokviz.ui.examples.checkpoint import broken_files
from tokviz.ui.shell import links

MODEL, BASE = 0, 1


def check(open_app, **state):
    return open_app("check_model", tokenizer="demo", share=links.encode(state))


def upload(app, which, files):
    listed = [(name, content, "text/plain") for name, content in files.items()]
    assert not app.main.file_uploader[which].set_value(listed).run().exception


def test_the_name_stays_in_step_with_the_sidebar_and_is_in_the_verdict(open_app):
    app = check(open_app, check_subject="example")
    assert "in the broken example" in said(app.markdown)
    app.text_input("tokenizer_on_page").set_value(GPT2).run()
    assert app.text_input("tokenizer").value == GPT2
    assert f"could not be made on {GPT2}" in said(app.main.markdown)
    app.text_input("tokenizer").set_value("demo").run()
    assert app.text_input("tokenizer_on_page").value == "demo"


def test_each_check_is_listed_once(open_app):
    app = check(open_app, check_subject="example")
    found, not_checked, passed = (said([each]) for each in app.main.markdown[-3:])
    assert "Found**\n- The model will not stop" in found
    assert "Not checked**\n- The embeddings' real size" in not_checked
    assert "- Ruled out: Some text never reaches the model" in passed
    assert "will not stop" not in passed
    assert "no embedding" not in passed


def test_a_fixed_config_replaces_the_one_from_the_other_uploader(open_app):
    app = check(open_app, check_subject="example")
    files = [(each.name, each.data, "text/plain") for each in broken_files()]
    app.sidebar.file_uploader[0].set_value(files).run()
    assert "never-stops" in said(app.warning)
    upload(app, MODEL, {"generation_config.json": json.dumps({"eos_token_id": 2}).encode()})
    assert "never-stops" not in said(app.warning)
    assert (said(app.error), app.sidebar.file_uploader[0].value) == ("", [])


def test_a_model_and_a_base_that_both_fail(open_app):
    app = check(open_app, check_base="demo")
    upload(app, MODEL, {"tokenizer.json": b"{"})
    assert "not valid JSON" in said(app.error)
    upload(app, BASE, {"tokenizer.json": b"{"})
    assert "The base did not load" in said(app.error)


def test_a_default_that_fails_as_the_base_too(open_app, hub, monkeypatch):
    monkeypatch.setenv("DEFAULT_TOKENIZER_NAME", "acme/missing")
    app = open_app("check_model", share=links.encode({"check_base": "acme/missing"}))
    assert "The base did not load" in said(app.error)


def test_the_bases_files_are_seen_to_overrule_its_name(open_app):
    app = check(open_app, check_base=GPT2)
    upload(app, BASE, {"tokenizer.json": DEMO_FILES["tokenizer.json"]})
    assert app.text_input("check_base").disabled
    assert "The base is these files" in said(app.caption)
    (remove,) = (each for each in app.main.button if "tokenizer" in each.label)
    assert f"its base {GPT2}" in said(remove.click().run().markdown)


def test_a_gguf_that_is_the_base_is_checked_too(open_app, tmp_path):
    app = check(open_app)
    upload(app, BASE, {"a.gguf": every_pair_merges(tmp_path / "a.gguf", "ab", None).read_bytes()})
    assert "in the base a.gguf itself" in said(app.markdown)
    assert "pre-tokenizer-missing" in said(app.warning)


def test_the_fix_is_shown_with_the_check_of_its_result(open_app):
    app = check(open_app, check_subject="example")
    assert "+++ b/generation_config.json" in app.code[0].value
    assert "in the broken example, after 2 edits" in said(app.markdown)
    assert "left for you to decide: A token has no embedding" in said(app.caption)


def test_nothing_is_ruled_out_for_a_template_that_was_edited(open_app):
    app = open_app("check_model", tokenizer="demo")
    assert "Ruled out: The template does not work" in said(app.markdown)
    app.session_state["chat_template_edited"] = "{{ oops"
    shown = said(app.run().markdown)
    assert ("Ruled out: The template" in shown, "Your edited template" in shown) == (False, True)
