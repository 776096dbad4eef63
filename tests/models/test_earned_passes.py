"""Models that must not pass, each beside a healthy twin."""

import json
from dataclasses import replace

import pytest
import tokenizers
import transformers

import tokviz
from tests.mock_hub import DEMO_FILES
from tests.models.checkpoints import (
    CONFIG,
    GENERATION,
    WITH_BOS,
    demo_id,
    demo_model,
    edited,
    mended,
    smol_files,
)
from tests.support import (
    BERT,
    GPT2,
    SMOL,
    T5,
    codes,
    configured,
    finding,
    folder_with,
    hub_file,
    load,
    reference,
    reported_fault,
    trl_templates,
)
from tokviz.core.model_kind import ModelKind, kind_in_config
from tokviz.ui.examples.chats import CONVERSATIONS, STARTER

MAP = "special_tokens_map.json"
EXCHANGE = CONVERSATIONS["No system prompt"].messages


@pytest.fixture
def saved(tmp_path_factory):
    return lambda files: folder_with(tmp_path_factory.mktemp("model"), files)


@pytest.fixture
def check(saved):
    return lambda files: tokviz.check_model(saved(files))


def hub_files(repo, *names):
    return {name: hub_file(repo, name) for name in names}


def untrained_stop(tokenizer):
    ids = tokviz.tokenize(tokenizer, "The ferry leaves.", add_special_tokens=False).ids
    return codes(tokviz.check_batch(tokenizer, {"input_ids": ids, "labels": ids}))


def test_a_cls_token_switches_no_rule_off(saved):
    edits = {GENERATION: {"eos_token_id": 0}, "tokenizer_config.json": {"cls_token": "<repo_name>"}}
    folder = saved(edited(smol_files(), edits))
    assert "never-stops" in codes(tokviz.check_model(folder))
    for tokenizer in (tokviz.load(folder), transformers.AutoTokenizer.from_pretrained(folder)):
        assert untrained_stop(tokenizer) == ["stop-token-not-trained"]


def test_a_causal_model_may_have_t5s_tokenizer(saved):
    config = {"model_type": "gpt2", "tokenizer_class": "T5Tokenizer"}
    folder = saved(configured(hub_files(T5, "tokenizer.json"), CONFIG, **config))
    tokenizer = tokviz.load(folder)
    assert tokenizer.class_name == "T5Tokenizer"
    assert untrained_stop(tokenizer) == ["stop-token-not-trained"]


@pytest.mark.parametrize(
    ("model_type", "kind"),
    [
        ("llama", ModelKind.CAUSAL),
        ("xglm", ModelKind.CAUSAL),
        ("gemma3", ModelKind.CAUSAL),
        ("bert", ModelKind.ENCODER),
        ("xlm", ModelKind.ENCODER),
        ("bart", ModelKind.ENCODER_DECODER),
        ("t5", ModelKind.ENCODER_DECODER),
        ("my-own", None),
    ],
)
def test_the_kind_of_a_model_type(model_type, kind):
    assert kind_in_config({"model_type": model_type}) == kind


def test_a_guessed_kind_is_said(check):
    labelled = {"input_ids": [5, 6], "labels": [5, 6]}
    for result in (check(DEMO_FILES), tokviz.check_batch(load("demo"), labelled)):
        assert "We guessed a causal language model" in repr(result)
    assert "guess" not in repr(check(demo_model()))
    assert "guess" not in repr(tokviz.check_batch(reference(GPT2), labelled))


@pytest.mark.parametrize("name", [SMOL, BERT, T5])
@pytest.mark.parametrize("marker", ["</assistant>", "END_OF_REPLY"])
def test_the_audit_a_batch_and_the_check_agree_on_what_ends_a_reply(saved, name, marker):
    template = (
        "{% for m in messages %}{{ m.role }}: {{ m.content }}"
        f"{{{{ '{marker}' if m.role == 'assistant' }}}}\n{{% endfor %}}"
        "{{ 'assistant:' if add_generation_prompt }}"
    )

    def verdicts(tokenizer):
        folder = saved({})
        replace(tokenizer, chat_templates={"default": template}).save(folder)
        stop = tokenizer.backend.encode([marker])[0][-1:] if tokenizer.origin.added else [0]
        config = {"architectures": ["LlamaForCausalLM"], "eos_token_id": stop}
        tuned = tokviz.load(folder_with(folder, {CONFIG: json.dumps(config)}))
        chat = tokviz.render_chat(tuned, EXCHANGE)
        labels = [
            each if on else -100 for each, on in zip(chat.ids, chat.assistant_mask, strict=True)
        ]
        batch = tokviz.check_batch(tuned, {"input_ids": chat.ids, "labels": labels})
        return [
            "stop-token-not-trained" in codes(tokviz.audit_dataset(tuned, [EXCHANGE * 2] * 2)),
            "stop-token-not-trained" in codes(batch) or bool(batch.not_checked),
            "never-stops" in codes(tokviz.check_model(folder)),
        ]

    assert verdicts(load(name)) == [True] * 3
    special = tokenizers.AddedToken(marker, special=True, normalized=False)
    assert verdicts(tokviz.add_tokens(load(name), [special])) == [False] * 3


def test_a_trained_header_is_no_stop_token():
    chat = tokviz.render_chat(load(SMOL), EXCHANGE[:1], add_generation_prompt=True)
    ids = chat.ids[-4:] + load(SMOL).backend.encode(["At six and"])[0]
    batch = tokviz.check_batch(load(SMOL), {"input_ids": ids, "labels": ids})
    assert "ends without “<|im_end|>”" in finding(batch, "stop-token-not-trained").message


def test_never_stops_says_for_which_programs(check):
    files = demo_model(eos_token_id=demo_id("<|endoftext|>"))
    message = finding(check(files), "never-stops").message
    assert all(
        each in message for each in ("transformers' generate", "vLLM does stop", "llama.cpp")
    )
    other_eos = configured(files, eos_token="<|endoftext|>")
    assert "vLLM does not stop" in finding(check(other_eos), "never-stops").message


@pytest.mark.slow
def test_a_cached_copy_that_may_lack_its_generation_config(hub):
    files = demo_model(eos_token_id=demo_id("<|endoftext|>"))
    hub.repos["acme/chat", "main"] = configured(
        files, GENERATION, eos_token_id=demo_id("<|im_end|>")
    )
    transformers.AutoTokenizer.from_pretrained("acme/chat")
    hub.api_status = hub.file_status = 503
    result = tokviz.check_model("acme/chat")
    assert (result.ok, "never-stops" in result.checked) == (True, False)
    assert "the cached copy lacks generation_config.json" in result.not_checked[0]


@pytest.mark.parametrize(
    "wrong", [[MAP], ["tokenizer_config.json"], [MAP, "tokenizer_config.json"]]
)
def test_the_fix_for_a_bos_points_to_the_models_own(check, saved, wrong):
    files = edited(demo_model(bos_token_id=demo_id("<|endoftext|>")), WITH_BOS)
    files = configured(configured(files, MAP, bos_token="<|endoftext|>"), add_bos_token=True)
    files |= {"chat_template.jinja": "{{ bos_token }}" + STARTER}
    assert check(files).ok
    for file in wrong:
        files = configured(files, file, bos_token="<|im_end|>")
    found = [each for each in check(files).findings if each.code == "special-ids-disagree"]
    assert sorted(each.place.file for each in found) == sorted(wrong)
    for each in found:
        files = mended(files, each)
    assert check(files).ok
    assert transformers.AutoTokenizer.from_pretrained(saved(files)).bos_token == "<|endoftext|>"


@pytest.mark.parametrize(
    ("token", "config", "level"),
    [
        ("audiology", {}, "warning"),
        ("<audio_note>", {}, "warning"),
        ("<|image|>", {}, "note"),
        ("<pic>", {"image_token_index": 1200}, "note"),
    ],
)
def test_only_a_placeholder_needs_no_embedding(check, token, config, level):
    files = configured(demo_model(vocab_size=1200, **config), "added_tokens.json", **{token: 1200})
    assert finding(check(files), "id-beyond-embeddings").level == level


def test_a_list_that_is_cut_adds_up(check):
    message = finding(check(demo_model(vocab_size=1048)), "id-beyond-embeddings").message
    assert ("152 tokens" in message, "and 148 more" in message) == (True, True)
    words = " ".join(
        f"a{letter}{other}ion" for letter in "bcdfghjklmnpq" for other in "aeiouybcdfghjklmnpqr"
    )
    trial = tokviz.try_tokens(load(GPT2), ["ion"], words)
    assert f"and {len(words.split()) - 4} more" in finding(trial, "cuts-words").message


@pytest.mark.parametrize(
    ("vocabulary", "code"), [("tokenizer.json", "engines-disagree"), ("vocab.txt", "text-lost")]
)
def test_a_class_that_spoils_berts_files_and_its_fix(check, saved, vocabulary, code):
    healthy = hub_files(BERT, vocabulary, CONFIG, "tokenizer_config.json")
    files = configured(healthy, tokenizer_class="RobertaTokenizer")
    found = finding(check(files), code)
    assert (found.level, "RobertaTokenizer" in found.message) == ("warning", True)
    for each, is_right in ((files, False), (mended(files, found), True), (healthy, True)):
        pieces = transformers.AutoTokenizer.from_pretrained(saved(each)).tokenize("The ferry")
        assert (pieces == ["the", "ferry"], check(each).ok) == (is_right, is_right)
    if code == "engines-disagree":
        assert code in codes(tokviz.audit_dataset(load(saved(files)), [{"text": "A b"}]), "warning")


@pytest.mark.parametrize("case", ["input", "healthy_twin"])
def test_a_class_that_rebuilds_the_pipeline_in_memory(saved, case):
    given = reported_fault("class-rebuilds-pipeline")[case]
    tokenizer = getattr(transformers, given["tokenizer_class"]).from_pretrained(saved(smol_files()))
    for result in (tokviz.tokenize(tokenizer, given["text"]), tokviz.check_model(tokenizer)):
        warnings = [each for each in result.findings if each.level == "warning"]
        named = [(each.code, "LlamaTokenizer" in each.message) for each in warnings]
        assert named == [("engines-disagree", True)] * (case == "input")


def each_message(body):
    return STARTER.replace("{{ message.content }}", body)


PARTS = (
    "{{ message.content if message.content is string "
    "else message.content | map(attribute='text') | join }}"
)


@pytest.mark.parametrize(
    ("body", "level", "words"),
    [
        ("{{ message.content if message.role != 'system' }}", "warning", "leaves out the system"),
        ("{{ message.content if loop.revindex < 3 }}", "warning", "leaves out the user"),
        ("{{ message.content | lower }}", "warning", "changes the user message, from “Text1"),
        ("{{ message.content[:2000] }}", "warning", "leaves out a part"),
        ("{{ message.content.split() | join(' ') }}", "warning", "changes"),
        (
            "{% if message.role == 'system' %}{{ message.content }}{% else %}"
            + PARTS
            + "{% endif %}",
            "warning",
            "Given content as a list of parts, it prints the list in Python's notation",
        ),
        (
            "{{ message.tool_calls | tojson if message.tool_calls }}"
            "{{ message.content if message.role != 'tool' }}",
            "note",
            "leaves out the tool message",
        ),
        ("{{ message.content if message.content is string }}", "note", "a list of parts"),
        (PARTS, None, ""),
    ],
)
def test_every_role_in_every_form_must_arrive(check, body, level, words):
    result = check(demo_model() | {"chat_template.jinja": each_message(body)})
    found = [each for each in result.findings if each.code == "message-dropped"][:1]
    assert [(each.level, words in each.message) for each in found] == [(level, True)] * bool(level)


@pytest.mark.slow
@pytest.mark.sweep
def test_of_trls_templates_only_those_that_lose_a_text_raise_a_warning(monkeypatch):
    monkeypatch.setenv("TOKVIZ_MAX_TEMPLATE_SECONDS", "60")  # a busy machine is no runaway
    names = """cohere2 deepseek_r1_distill gemma3 gemma4_v2 glm4moe gptoss lfm2 llama3_1 llava_next
    mistral olmo3_think phi4_mini qwen2_5 qwen3 qwen3_vl smolvlm"""
    templates = {name: trl_templates()[name] for name in names.split()}
    warned = {
        name
        for name, text in templates.items()
        if {"message-dropped", "escaped-twice", "template-broken"}
        & set(
            codes(
                tokviz.check_model(replace(load(SMOL), chat_templates={"default": text})),
                "warning",
            )
        )
    }
    system = {"role": "system", "content": [{"type": "text", "text": "Be brief."}]}
    options = {"chat_template": templates["gemma4_v2"], "tokenize": False}
    assert "[{'type'" in reference(SMOL).apply_chat_template([system, *EXCHANGE], **options)
    assert warned == {"gemma4_v2"}
