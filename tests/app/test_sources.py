import gc
import json

import pytest

from tests.app.reading import metrics, said
from tests.mock_hub import DEMO_FILES, TOKEN
from tests.support import GPT2, SMOL, folder_with
from tokviz import Tokenizer, settings
from tokviz.core.tokenization import check_text_size
from tokviz.sources.presets import _has_mecab
from tokviz.ui.shell import links


def test_local_files_need_their_setting_and_are_loaded_again_when_saved(
    open_app, tmp_path, monkeypatch
):
    folder_with(tmp_path, DEMO_FILES)
    assert "TOKVIZ_LOCAL_FILES=1" in said(open_app(tokenizer=str(tmp_path)).error)
    monkeypatch.setenv("TOKVIZ_LOCAL_FILES", "1")
    app = open_app(tokenizer=str(tmp_path))
    assert "of the maximum of 4,096" in said(app.caption)
    folder_with(tmp_path, {"tokenizer_config.json": json.dumps({"model_max_length": 7777})})
    assert "of the maximum of 7,777" in said(app.run().caption)


def test_a_visitors_token_serves_nobody_else(open_app, hub):
    owner = open_app(tokenizer="acme/gated")
    assert "Tokens" in metrics(owner.text_input("hub_token").set_value(TOKEN).run())
    assert TOKEN not in repr(owner.query_params)
    assert "is gated" in said(open_app(tokenizer="acme/gated").error)
    hub.stop()
    assert "cannot be reached" in said(open_app(tokenizer="acme/gated").error)


def presets(app):
    return [label.replace("\\", "") for label in app.menu_button("preset").options]


def test_the_allow_list_may_be_a_list_in_the_secrets(open_app):
    secrets = {"TOKVIZ_ALLOWED_TOKENIZERS": ["Qwen/*", GPT2]}
    assert "loads only Qwen/* and" in said(open_app(tokenizer=SMOL, secrets=secrets).error)
    assert "Tokens" in metrics(open_app(tokenizer=GPT2, secrets=secrets))


@pytest.mark.parametrize(
    ("secrets", "message"),
    [
        ({"TOKVIZ_ALLOWED_TOKENIZERS": {"a": "b"}}, "cannot be read"),
        ({"TOKVIZ_ALLOWED_TOKENIZERS": []}, "names no tokenizer"),
        ({"TOKVIZ_ALOWED_TOKENIZERS": "a/*"}, "is no setting"),
        ({"app": {"TOKVIZ_ALLOWED_TOKENIZERS": "a/*"}}, "under a [heading]"),
        ({"TOKVIZ_MAX_PAIRS": "many"}, "whole number"),
    ],
)
def test_a_setting_that_cannot_be_read_stops_the_app(open_app, secrets, message):
    app = open_app(tokenizer="demo", secrets=secrets)
    assert (message in said(app.error), len(app.text_area)) == (True, 0)


def test_the_server_keeps_its_own_limits(open_app):
    text = "a" * 2_000_001
    assert "limit of 2 MB" in said(
        open_app(tokenizer="demo").text_area("text").set_value(text).run().error
    )
    check_text_size(text)  # outside the app
    assert settings.TEXT_BYTES.value == 16_000_000


def test_an_error_about_access_points_to_the_sidebar(open_app, hub):
    message = said(open_app(tokenizer="acme/gated").error)
    assert ("in the sidebar" in message, "HF_TOKEN" in message) == (True, False)


def test_a_preset_says_which_package_it_lacks(open_app, monkeypatch):
    assert not [label for label in presets(open_app(tokenizer="demo")) if "ja extra" in label]
    monkeypatch.setattr("tokviz.sources.presets.find_spec", lambda name: None)
    monkeypatch.setattr("tokviz.sources.presets._has_mecab", _has_mecab.__wrapped__)  # uncached
    assert [label for label in presets(open_app(tokenizer="demo")) if "ja extra" in label]


def test_the_choice_of_encoding_overrules_the_guess(open_app):
    app = open_app(tokenizer="demo")
    content = "Zażółć gęślą jaźń, prom odpływa".encode("cp1250")
    app.main.file_uploader[0].set_value(("a.txt", content, "text/plain")).run()
    assert "read as Windows-1250" in said(app.info)
    app.selectbox("text_upload_encoding").set_value("cp1252").run()
    assert (app.session_state["text_file"][1], len(app.info)) == (content.decode("cp1252"), 0)


def test_the_allow_list_and_the_presets(open_app, monkeypatch):
    monkeypatch.setenv("TOKVIZ_ALLOWED_TOKENIZERS", "OpenAI-community/*, HuggingFaceTB/*")
    labels = ["SmolLM2-135M-Instruct", "demo", "gpt2"]
    assert presets(open_app()) == labels
    assert "loads only" in said(open_app(tokenizer="https://hf.co/google-t5/t5-small").error)
    monkeypatch.setenv("TOKVIZ_PRESETS", f"{GPT2},demo")
    assert presets(open_app()) == [SMOL, *labels[1:]]


def test_the_switch_of_engines(open_app):
    app = open_app()
    app.text_area("text").set_value("Steps:\n\n1.").run()
    assert ("engines-disagree" in said(app.warning), metrics(app)["Tokens"]) == (True, "6")
    (switch,) = (button for button in app.button if button.label == "Switch to this engine")
    assert (metrics(switch.click().run())["Tokens"], len(app.warning)) == ("5", 0)


def test_two_engines_stand_side_by_side(open_app):
    app = open_app("compare_tokenizers")
    app.text_area("tokenizers_text").set_value("Steps:\n\n1.")
    app.multiselect("other_tokenizers").set_value([f"{SMOL} (tokenizer.json)"]).run()
    assert app.table[0].value["tokens"].tolist() == [5, 6]


def test_an_open_page_does_not_keep_an_evicted_tokenizer(open_app, hub, monkeypatch):
    monkeypatch.setenv("TOKVIZ_CACHE_BYTES", "1")
    kept = []
    monkeypatch.setattr(
        "streamlit.download_button", lambda label, make, *_, **__: kept.append(make)
    )
    hub.repos["acme/evicted", "main"] = DEMO_FILES
    open_app("chat_templates", tokenizer="acme/evicted")
    open_app("added_tokens", tokenizer="acme/evicted", share=links.encode({"added_tab": "export"}))
    open_app(tokenizer="demo")
    gc.collect()
    assert len(kept) > 3
    assert not [
        each for each in gc.get_objects() if type(each) is Tokenizer and each.name == "acme/evicted"
    ]


def test_compare_names_the_side_on_which_engines_disagree(open_app):
    app = open_app("compare")
    app.text_area("compare_B").set_value("Steps:\n\n1.").run()
    assert ":small[engines-disagree · B, line 1" in said(app.warning)


def test_compared_tokenizers_that_do_not_fit_the_cache_are_not_loaded_on_each_edit(
    open_app, hub, monkeypatch
):
    monkeypatch.setenv("TOKVIZ_CACHE_BYTES", "2000000")  # room for two
    for name in "abc":
        hub.repos[f"acme/{name}", "main"] = DEMO_FILES
    others = links.encode({"other_tokenizers": ["acme/b", "acme/c"]})
    app = open_app("compare_tokenizers", tokenizer="acme/a", share=others).run()
    asked = len(hub.requests)
    app.text_area("tokenizers_text").set_value("Hi").run()
    assert "acme/c" in said(app.error)
    assert (app.table[0].value["tokenizer"].tolist(), len(hub.requests)) == (["a", "b"], asked)
