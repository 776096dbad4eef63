import json

import pytest

import tokviz
from tests.app.reading import metrics, said
from tests.mock_hub import DEMO_FILES
from tests.support import configured, load
from tokviz.chat.render import template_in_file
from tokviz.ui.examples.chats import CONVERSATIONS, STARTER
from tokviz.ui.shell import links

TURNS = CONVERSATIONS["Several turns"].messages


@pytest.fixture
def open_chat(open_app):
    def open_chat(document, **state):
        text = document if isinstance(document, str) else json.dumps(document)
        link = links.encode({"chat_json": text, **state})
        return open_app("chat_templates", tokenizer="demo", share=link)

    return open_chat


def document_of(app):
    assert not app.exception
    return json.loads(app.session_state["chat_json"])


def arrange(app, index, action):
    menus = [each for each in app.menu_button if each.label == "More"]
    return menus[index].click(action).run()


def labelled(widgets, label):
    (found,) = (each for each in widgets if each.label == label)
    return found


def test_messages_are_inserted_and_moved(open_chat):
    app = arrange(open_chat(TURNS), 0, "Insert a message above")
    app = arrange(app, 4, "Move up")
    system = {"role": "system", "content": ""}
    assert document_of(app)["messages"] == [system, *TURNS[:2], TURNS[3], TURNS[2]]
    assert [each.value for each in app.text_area][3] == TURNS[3]["content"]


def test_a_tool_call_and_its_result_are_added_and_edited(open_chat):
    app = arrange(open_chat(TURNS[:2]), 1, "Add a tool call")
    labelled(app.text_input, "The function in call 1 of message 2").set_value("tide").run()
    arguments = "The arguments of call 1 of message 2"
    labelled(app.text_area, arguments).set_value('{"port": ').run()
    assert "as a string" in said(app.caption)
    labelled(app.text_area, arguments).set_value('{"port":   "Hull"}').run()
    assert labelled(app.text_area, arguments).value == '{"port":   "Hull"}'
    labelled(app.button, "Add a message").click().run()
    labelled(app.text_area, "Message 3").set_value("06:02").run()
    _, reply, result = document_of(app)["messages"]
    (call,) = reply["tool_calls"]
    assert call["function"] == {"name": "tide", "arguments": {"port": "Hull"}}
    assert result == {"role": "tool", "tool_call_id": call["id"], "content": "06:02"}
    labelled(app.button, "Delete the call").click().run()
    assert document_of(app)["messages"][1] == TURNS[1]


@pytest.mark.parametrize(
    "row",
    [
        {"messages": [TURNS[0], TURNS[1] | {"weight": 0}, *TURNS[2:]]},
        {"prompt": TURNS[:3], "completion": TURNS[3:]},
    ],
    ids=["weight", "completion"],
)
def test_the_labels_are_the_audits_also_after_an_edit(open_chat, row):
    def audited(row):
        return str(tokviz.audit_dataset(load("demo"), [row]).totals["trained_tokens"])

    app = open_chat(row)
    assert metrics(app)["Trained on"] == audited(row) != audited({"messages": TURNS})
    labelled(app.text_area, "Message 4").set_value("Late.").run()
    assert document_of(app).keys() == row.keys()
    assert metrics(app)["Trained on"] == audited(document_of(app))


@pytest.mark.parametrize("join", ["\n".join, lambda rows: f"[{','.join(rows)}]"])
def test_a_pasted_dataset_leads_to_the_audit(open_chat, join):
    app = open_chat(join([json.dumps({"messages": TURNS})] * 3))
    assert not app.error
    labelled(app.button, "Open it in Audit data").click().run()
    assert metrics(app)["Rows"] == "3"


def test_a_config_that_is_given_as_a_template_gives_its_template(open_chat, run, tmp_path):
    config = json.dumps({"eos_token": "</s>", "chat_template": STARTER}).encode()
    app = open_chat(TURNS, chat_view="template")
    app.main.file_uploader[0].set_value(("tokenizer_config.json", config, "text/plain")).run()
    assert app.session_state["chat_template_edited"] == STARTER
    assert "chat_template in that file" in said(app.info)
    (tmp_path / "c.json").write_bytes(config)
    flags = ["-t", "demo", "--template", tmp_path / "c.json"]
    assert run("chat", *flags, stdin=json.dumps(TURNS).encode())[1].startswith("<|im_start|>")
    with pytest.raises(tokviz.TokvizError, match="has no chat_template"):
        template_in_file('{"eos_token": "</s>"}')


def test_a_damaged_config_is_not_taken_for_a_template():
    config = json.dumps({"chat_template": STARTER})
    assert template_in_file(f"```json\n{config}\n```\n")[0] == STARTER
    for damaged in (config[:-1] + ",}", config[:-9], f"// mine\n{config}"):
        with pytest.raises(tokviz.TokvizError, match="not valid JSON"):
            template_in_file(damaged)
    with pytest.raises(tokviz.TokvizError, match="is empty"):
        template_in_file("\n")
    for template in (STARTER, '{% set c = {"chat_template": "v2"} %}' + STARTER):
        assert template_in_file(template) == (template, None)


def test_a_revision_stays_if_it_was_typed_for_the_next_name(open_app, hub):
    hub.repos["acme/plain", "v2"] = hub.repos["acme/plain", "main"]
    app = open_app(tokenizer="demo")
    app.text_input("revision").set_value("v2").run()
    app.text_input("tokenizer").set_value("acme/plain").run()
    assert (app.text_input("revision").value, list(app.error)) == ("v2", [])
    app.text_input("tokenizer").set_value("demo").run()
    assert app.text_input("revision").value == ""


def test_each_of_two_calls_is_answered_and_arguments_keep_their_form(open_chat):
    calls = [
        {"id": name, "type": "function", "function": {"name": "tide", "arguments": "{}"}}
        for name in "ab"
    ]
    app = open_chat([TURNS[0], {"role": "assistant", "content": "", "tool_calls": calls}])
    labelled(app.text_area, "The arguments of call 2 of message 2").set_value('{"x": 1}').run()
    for _ in range(3):
        labelled(app.button, "Add a message").click().run()
    _, reply, *added = document_of(app)["messages"]
    assert reply["tool_calls"][1]["function"]["arguments"] == '{"x": 1}'
    assert [message.get("tool_call_id") for message in added] == ["a", "b", None]


def test_opening_the_editor_keeps_the_template_for_tools(open_app, hub):
    named = [{"name": "default", "template": "plain"}, {"name": "tool_use", "template": "tools"}]
    files = {name: data for name, data in DEMO_FILES.items() if name != "chat_template.jinja"}
    hub.repos["acme/named", "main"] = configured(files, chat_template=named)
    request = {"messages": TURNS, "tools": [{"type": "function", "function": {"name": "tide"}}]}
    link = links.encode({"chat_json": json.dumps(request), "chat_view": "template"})
    app = open_app("chat_templates", tokenizer="acme/named", share=link)
    assert labelled(app.text_area, "Template").value == "tools"
    assert labelled(app.selectbox, "Named template").value == "tool_use"
    assert "edited" not in said(app.caption)


def test_an_edit_stays_with_its_tokenizer(open_chat, hub):
    hub.repos["acme/other", "main"] = DEMO_FILES
    app = open_chat(TURNS, chat_view="template")
    own = labelled(app.text_area, "Template").value
    labelled(app.text_area, "Template").set_value(f"Mine{own}").run()
    assert f"+Mine{own.splitlines()[0]}" in said(app.code)
    app.text_input("tokenizer").set_value("acme/other").run()
    assert labelled(app.text_area, "Template").value == own
    app.text_input("tokenizer").set_value("demo").run()
    assert labelled(app.text_area, "Template").value == f"Mine{own}"
