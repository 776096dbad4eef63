import pytest

from tests.app.reading import metrics, said
from tests.mock_hub import TOKEN
from tests.support import BERT, GPT2, SMOL, T5
from tokviz.core.backends.rust import RustBackend
from tokviz.ui.examples.texts import TEXTS


def test_it_opens_on_the_default_with_a_result_and_no_warning(open_app):
    app = open_app()
    assert app.text_input("tokenizer").value == SMOL
    assert int(metrics(app)["Tokens"]) > 20
    assert not app.warning
    assert not app.error


def test_counts_and_options(open_app):
    app = open_app(tokenizer=BERT)
    app.text_area("text").set_value("Hello [SEP]").run()
    assert metrics(app)["Tokens"] == "4"
    assert "2 added by the tokenizer · 11 bytes · 2 words" in said(app.caption)
    assert "double-eos" in said(app.warning)
    assert metrics(app.toggle("add_special_tokens").set_value(False).run())["Tokens"] == "2"
    assert metrics(app.toggle("split_special_tokens").set_value(True).run())["Tokens"] == "4"
    assert not app.warning


@pytest.mark.parametrize("name", [GPT2, T5])
@pytest.mark.parametrize("text", ["", " ", *TEXTS.values()])
def test_every_tab_draws(open_app, name, text):
    app = open_app(tokenizer=name)
    app.text_area("text").set_value(text)
    for tab in [tab.label for tab in app.tabs]:
        app.session_state["tokenize_tab"] = tab
        assert metrics(app.run())["Characters"] == str(len(text))
        (shown,) = (each for each in app.tabs if each.label == tab)
        assert shown.children
        assert not app.error


def test_text_over_the_limit_is_refused_and_kept(open_app):
    app = open_app(tokenizer="demo")
    app.text_area("text").set_value("a" * 2_000_001).run()
    assert "limit of 2 MB" in said(app.error)
    assert len(app.text_area("text").value) == 2_000_001


def test_a_failed_load_keeps_the_text_and_can_be_tried_again(open_app, hub):
    hub.api_status = 429
    app = open_app(tokenizer="acme/plain")
    asked = len(hub.requests)
    app.text_area("text").set_value("mine").run()
    assert "rate limit" in said(app.error)
    assert (app.text_area("text").value, metrics(app), len(hub.requests)) == ("mine", {}, asked)
    hub.api_status = None
    (retry,) = (button for button in app.button if button.label == "Try again")
    assert metrics(retry.click().run())["Characters"] == "4"


def test_demo_stands_in_for_the_default_but_never_for_a_choice(open_app, hub):
    hub.stop()
    app = open_app()
    assert app.text_input("tokenizer").value == "demo"
    assert "the default did not load" in said(app.info)
    assert "Tokens" in metrics(app)
    for chosen in (app.menu_button("preset").click(SMOL).run(), open_app(tokenizer=SMOL)):
        assert "cannot be reached" in said(chosen.error)
        assert metrics(chosen) == {}


def test_the_default_is_a_setting(open_app, hub, monkeypatch):
    monkeypatch.setenv("DEFAULT_TOKENIZER_NAME", "acme/plain")
    app = open_app()
    assert app.text_input("tokenizer").value == "acme/plain"
    assert not app.info


def test_a_token_in_the_secrets_opens_a_gated_model(open_app, hub):
    assert "is gated" in said(open_app(tokenizer="acme/gated").error)
    secrets = {"HF_TOKEN": TOKEN, "TOKVIZ_PRESETS": "acme/gated"}
    assert "Tokens" in metrics(open_app(tokenizer="acme/gated", secrets=secrets))


def test_a_very_long_table_waits_to_be_asked_for(open_app):
    app = open_app(tokenizer="demo")
    assert not app.text_area("text").set_value("a " * 100_001).run().dataframe
    assert [each.label for each in app.get("download_button")] == ["CSV", "JSON"]
    assert app.toggle("long_table").set_value(True).run().dataframe


def test_a_very_long_text_is_not_encoded_again_for_a_hidden_table(open_app, monkeypatch):
    app = open_app(tokenizer="demo")
    monkeypatch.delattr(RustBackend, "encode_inputs")
    assert not app.text_area("text").set_value("b " * 100_001).run().exception
    assert app.toggle("long_table").set_value(True).run().exception
