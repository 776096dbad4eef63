"""What a template does, whatever the conversation: variables, the BOS, reasoning and prefixes."""

from dataclasses import replace

import pytest
import transformers

import tokviz
from tests.mock_hub import DEMO_FILES
from tests.models.checkpoints import WITH_BOS, edited
from tests.support import SMOL, codes, finding, folder_with, load, reference, reported_fault
from tokviz.ui.examples.chats import CONVERSATIONS, STARTER

EXCHANGE = CONVERSATIONS["No system prompt"].messages


@pytest.mark.parametrize("case", ["input", "healthy_twin"])
@pytest.mark.parametrize(
    "name",
    [
        "think-opened-by-prompt",
        "prefix-cache-empty-think",
        "template-lacks-bos",
        "tool-call-html-escaped",
    ],
)
def test_a_reported_fault(name, case, tmp_path):
    fault = reported_fault(name)
    given, code = fault[case], fault["finding"].partition(",")[0]
    tokenizer = tokviz.add_tokens(load(SMOL), ["<think>", "</think>"])
    if code == "bos-missing":
        tokenizer = tokviz.load(folder_with(tmp_path, edited(DEMO_FILES, WITH_BOS)))
    tokenizer = replace(tokenizer, chat_templates={"default": given["template"]})
    options = {"add_generation_prompt": given["messages"][-1]["role"] == "user"}
    chat = tokviz.render_chat(tokenizer, given["messages"], **options, **given.get("variables", {}))
    assert (code in codes(chat)) == (case == "input")
    if code != "not-prefix-stable":
        assert (code in codes(tokviz.check_model(tokenizer))) == (case == "input")
    elif case == "input":
        assert "prefix cache" in finding(chat, code).message


def test_a_missing_bos_is_transformers_and_the_fix_brings_it(tmp_path):
    folder = folder_with(tmp_path, edited(DEMO_FILES, WITH_BOS))
    theirs = transformers.AutoTokenizer.from_pretrained(folder)
    assert theirs("a").input_ids[0] == theirs.bos_token_id
    for template, has_bos in ((STARTER, False), ("{{ bos_token }}" + STARTER, True)):
        ids = theirs.apply_chat_template(EXCHANGE, chat_template=template).input_ids
        chat = tokviz.render_chat(tokviz.load(folder), EXCHANGE, template=template)
        assert (ids[0] == theirs.bos_token_id, "bos-missing" not in codes(chat)) == (has_bos,) * 2


def test_every_variable_that_the_template_never_reads_is_named():
    options = {
        "max_seq_length": 16,
        "assistant_only_loss": False,
        "mood": "!",
        "enable_thinking": True,
    }
    rows = [{"messages": EXCHANGE}, {"messages": EXCHANGE * 2, "chat_template_kwargs": {"tone": 1}}]
    audit = tokviz.audit_dataset(load("demo"), rows, template="{{ mood }}" + STARTER, **options)
    assert [(each.place.key, each.level) for each in audit.findings] == [
        ("max_seq_length", "warning"),
        ("assistant_only_loss", "warning"),
        ("tone", "warning"),
        ("enable_thinking", "note"),
    ]
    assert "takes it as max_length=" in audit.findings[0].message
    assert audit.rows["codes"].tolist() == [[], []]


def test_variables_given_with_rows_that_have_no_template_are_named():
    audit = tokviz.audit_dataset(load("demo"), [{"text": "a"}] * 2, max_seq_length=16)
    assert finding(audit, "variable-unused").place.key == "max_seq_length"


def test_entities_that_were_typed_are_no_fault():
    messages = [{"role": "user", "content": "Is &lt;b&gt; &amp; &#39; HTML?"}]
    assert tokviz.render_chat(load("demo"), messages).findings == []


def test_prefix_stability_does_not_depend_on_earlier_calls():
    template = STARTER.replace(
        "message.content", "message.content if loop.last else message.content.split('#')[0]"
    )

    def is_stable(reply):
        messages = [EXCHANGE[0], {"role": "assistant", "content": reply}, EXCHANGE[0]]
        short, whole = (
            reference(SMOL).apply_chat_template(each, chat_template=template, tokenize=False)
            for each in (messages[:2], messages)
        )
        chat = tokviz.render_chat(load(SMOL), messages, template=template)
        assert ("not-prefix-stable" not in codes(chat)) == whole.startswith(short)
        return whole.startswith(short)

    assert list(map(is_stable, ["a", "a#b", "a", "a#b"])) == [True, False, True, False]
