from tests.app.reading import metrics, said
from tests.support import GPT2, WAV2VEC2
from tokviz.sources.loose_files import recognize
from tokviz.ui.shell import links

FLAGS = {
    "special": False,
    "single_word": True,
    "lstrip": False,
    "rstrip": False,
    "normalized": True,
}
ION = {"added_text": "the international nation", "added_tokens": [{"content": "ion", **FLAGS}]}


def choose(app, example):
    return app.menu_button("added_example").click(example).run()


def clear(app):
    (button,) = (each for each in app.button if each.label == "Clear")
    return button.click().run()


def test_a_token_keeps_its_flags_through_a_typo(open_app):
    app = open_app("added_tokens", tokenizer=GPT2, share=links.encode(ION))
    for line in ("ions", "ion"):
        app.text_area("added_lines").set_value(line).run()
    assert metrics(app)["Tokens after"] == "3"


def test_neither_clearing_nor_editing_an_example_costs_the_users_own_input(open_app):
    app = open_app("added_tokens", tokenizer=GPT2, share=links.encode(ION))
    clear(choose(clear(app), "Domain words"))
    choose(app, "Back to your own input")
    assert {key: app.session_state[key] for key in ION} == ION

    choose(app, "Domain words").text_area("added_text").set_value("edited").run()
    choose(choose(app, "Structured output"), "Your own input, 1 before that")
    assert {key: app.session_state[key] for key in ION} == ION


def test_tokens_that_cannot_be_applied_name_their_switch(open_app):
    app = open_app(tokenizer=WAV2VEC2, share=links.encode({"apply_added_tokens": True}))
    assert "Apply on the other pages" in said(app.error)


def test_a_respelled_token_keeps_its_flags_and_another_token_does_not_get_them(open_app):
    app = open_app("added_tokens", tokenizer=GPT2, share=links.encode(ION))
    app.text_area("added_lines").set_value("zorb\ntion").run()
    flags = [(each["content"], each["single_word"]) for each in app.session_state["added_tokens"]]
    assert flags == [("zorb", False), ("tion", True)]


def test_a_file_replaces_the_example_and_other_ids_are_named(open_app):
    def upload(app, content):
        return app.file_uploader[0].set_value(("added_tokens.json", content, "text/plain")).run()

    app = upload(open_app("added_tokens"), b'{"</tool>": 49153, "<tool>": 49152}')
    assert app.dataframe[0].value["id"].tolist() == [49152, 49153]
    assert not app.info
    assert "gets 49154, not 7" in said(upload(app, b'{"<more>": 7}').info)


def test_an_export_has_the_edited_template_and_can_be_uploaded_again(open_app, monkeypatch):
    made = []
    monkeypatch.setattr("streamlit.download_button", lambda _, make, *a, **k: made.append(make))
    state = ION | {"added_tab": "export", "chat_template_edited": "{{ messages }}"}
    app = open_app("added_tokens", tokenizer="demo", share=links.encode(state))
    assert "your edited chat template" in said(app.caption)
    archive = made[-1]()
    exported = recognize([("tokenizer.zip", archive)])
    assert exported.chat_templates == {"default": "{{ messages }}"}

    app = open_app("added_tokens", tokenizer="demo")
    app.main.file_uploader[0].set_value(("tokenizer.zip", archive, "application/zip")).run()
    assert (app.session_state["added_tokens"], said(app.error)) == (ION["added_tokens"], "")
    assert "that the tokenizer has under the same ID" in said(app.info)


def test_a_damaged_zip_is_an_error(open_app):
    app = open_app("added_tokens", tokenizer="demo")
    app.main.file_uploader[0].set_value(("a.zip", b"PK\x03\x04", "application/zip")).run()
    assert "cannot be unpacked" in said(app.error)
