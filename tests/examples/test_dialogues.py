"""Labels against turns. The true masks are transformers' own, from generation tags."""

import copy
from functools import cache

import pytest
import regex

import tokviz
from tests.mock_hub import DEMO_FOLDER
from tests.support import (
    BERT,
    GPT2,
    SMOL,
    T5,
    codes,
    configured,
    finding,
    folder_with,
    load,
    mistral_file,
    reference,
    reported_fault,
    trl_templates,
)
from tokviz import audit_dataset, check_batch
from tokviz.ui.examples.chats import CONVERSATIONS

BASE = "HuggingFaceTB/SmolLM2-135M"
CHATML = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{% if m.role == 'assistant' %}"
    "{% generation %}{{ m.content }}<|im_end|>{% endgeneration %}{% else %}{{ m.content }}"
    "<|im_end|>{% endif %}{{ '\\n' }}{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
TEXTS = ["When is high tide?", "At noon today.", "And low tide?", "At six, or so."]
TALK = [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(TEXTS)]
_CONTROL = regex.compile(
    r"</assistant>|<\|\w+>|<\|[\w▁]+\|?>|<\w+\|>|<｜[^｜]+｜>|<(?:start|end)_of_\w+>|\[/?[A-Z_]+\]"
)


@cache
def chat_model(name, template=CHATML):
    tokenizer = copy.deepcopy(reference(name))
    tokenizer.name_or_path, tokenizer.chat_template = "", template
    tokenizer.add_special_tokens({"eos_token": "<|eos|>", "bos_token": "<|bos|>"})
    joined = ["<|user|>", "<|tool|>"] if "'<|' +" in template else []
    tokenizer.add_tokens(sorted({*_CONTROL.findall(template), *joined}), special_tokens=True)
    return tokenizer


def masked(tokenizer, messages=TALK, **options):
    row = tokenizer.apply_chat_template(messages, return_assistant_tokens_mask=True, **options)
    return row["input_ids"], row["assistant_masks"]


def for_deepseek(template):
    """Its templates drop a call that has content, even "", and write no stop after a lone one.

    Some need the arguments as text.
    """
    function = {"name": "tide", "arguments": {} if "must be a dict" in template else "{}"}
    call = {
        "role": "assistant",
        "content": None,
        "tool_calls": [{"type": "function", "function": function}] * 2,
    }
    return [TALK[0], call, {"role": "tool", "content": "12:02"}, TALK[1]]


def check(tokenizer, ids, mask, **more):
    labels = [each if on else -100 for each, on in zip(ids, mask, strict=True)]
    return check_batch(tokenizer, {"input_ids": ids, "labels": labels, **more})


@pytest.mark.parametrize("name", [GPT2, BERT, T5])
def test_each_wrong_mask_is_named_and_each_choice_is_quiet(name):
    tokenizer = chat_model(name)
    ids, mask = masked(tokenizer)
    first, last = mask.index(1), len(masked(tokenizer, TALK[:3])[0])
    assert check(tokenizer, ids, mask).findings == []
    assert check(tokenizer, ids, [0] * last + mask[last:]).findings == []
    assert codes(check(tokenizer, ids, [1] * len(ids))) == ["prompt-trained"]
    assert codes(check(tokenizer, ids, mask[:first] + [1] * (len(ids) - first))) == [
        "prompt-trained"
    ]

    inverted = finding(
        check(tokenizer, ids, [1 - on for on in mask]), "mask-misplaced"
    ).message.lower()
    assert regex.search("high tide.* is trained.* six.* has no label", inverted)
    late = [on and at != first for at, on in enumerate(mask)]
    assert finding(check(tokenizer, ids, late), "mask-misplaced").where == f"position {first}"
    assert codes(check(tokenizer, ids, mask[:last] + [0] * (len(ids) - last))) == ["mask-misplaced"]
    assert codes(check(tokenizer, ids[:-4], [1] * (len(ids) - 4)), "warning") == [
        "stop-token-not-trained"
    ]
    assert codes(check(tokenizer, ids[:5], [1] * 5), "warning") == ["nothing-trained"]

    packed = {"position_ids": [*range(len(ids))] * 2}
    assert check(tokenizer, ids * 2, mask * 2, **packed).findings == []
    assert codes(check(tokenizer, ids * 2, mask + late, **packed)) == ["mask-misplaced"]


@pytest.mark.slow
@pytest.mark.sweep
def test_trls_training_templates_are_healthy_and_their_inverse_is_not():
    call, wrong = CONVERSATIONS["A tool call"], {}
    templates = {name: text for name, text in trl_templates().items() if name.endswith("training")}
    for name, template in templates.items():
        tokenizer = chat_model.__wrapped__(str(DEMO_FOLDER), template)
        in_parts = [
            each | {"content": [{"type": "text", "text": each["content"]}]} for each in TALK
        ]
        takes_parts = name.startswith(("idefics", "llava", "smolvlm"))
        ids, mask = masked(tokenizer, in_parts if takes_parts else TALK)
        rows = [(ids, mask)]
        if "tool_calls" in template:
            messages = for_deepseek(template) if name.startswith("deepseek") else call.messages
            rows.append(masked(tokenizer, messages, tools=call.tools))
        found = [
            each
            for row in rows
            for each in check(tokenizer, *row).findings
            if each.level == "warning"
        ]
        if found or "mask-misplaced" not in codes(check(tokenizer, ids, [1 - on for on in mask])):
            wrong[name] = [each.message for each in found]
    assert len(templates) > 20
    assert list(wrong) == ["llava_next_training"]  # it ends a reply with a space


def test_a_base_model_with_chatml_is_told_the_right_stop_token():
    ids = reference(SMOL).apply_chat_template(TALK)["input_ids"]
    cut = check(load(BASE), ids[:-2], [1] * (len(ids) - 2))
    assert "without “<|im_end|>”" in finding(cut, "stop-token-not-trained").message
    assert "read as those of ChatML" in cut.notices[-1]
    assert check(load(BASE), ids, [1] * len(ids)).verdict.startswith("No fault")
    rows = audit_dataset(load(BASE), [{"input_ids": ids[:-2]}], template=CHATML)
    assert "without “<|im_end|>”" in finding(rows, "stop-token-not-trained").message


def test_a_truncated_end_may_be_half_a_character():
    ids = reference(SMOL)("The crab 🦀")["input_ids"][:-1]
    assert "not-canonical" not in codes(check(load(SMOL), ids, [1] * len(ids)))
    assert codes(check_batch(load(SMOL), {"input_ids": ids})) == ["not-canonical"]


def test_a_stream_of_blocks_with_no_label_at_all_is_still_a_fault():
    ids = reference(SMOL).apply_chat_template(TALK)["input_ids"][3:]
    assert codes(check(load(SMOL), ids, [0] * len(ids))) == ["nothing-trained"]


@pytest.mark.parametrize("form", ["input", "healthy_twin"])
def test_the_reported_turn_end_that_is_masked(form):
    given, tokenizer = reported_fault("turn-end-masked")[form], copy.deepcopy(reference(SMOL))
    tokenizer.eos_token = "<|endoftext|>"
    ids, mask = masked(tokenizer, given["messages"], chat_template=CHATML)
    mask = [
        on and (each != 2 or given["turn_end_trained"]) for each, on in zip(ids, mask, strict=True)
    ]
    found = [
        (each.code, "“<|im_end|>”" in each.message) for each in check(tokenizer, ids, mask).findings
    ]
    assert found == [("stop-token-not-trained", True)] * (2 if form == "input" else 0)


@pytest.mark.parametrize("form", ["input", "healthy_twin"])
def test_the_reported_rows_of_torchtune(form):
    given = reported_fault("torchtune-eos-masked")[form]
    prompt, reply = (reference(SMOL)(given[key])["input_ids"] for key in ("prompt", "reply"))
    ids = prompt + reply
    mask = [True] * len(prompt) + [False] * (len(reply) - 1) + [given["last_token_ignored"]]
    labels = [-100 if ignored else each for each, ignored in zip(ids, mask, strict=True)][1:]
    row, batch = {"tokens": ids, "mask": mask}, {"tokens": [ids], "labels": [[*labels, -100]]}
    results = [check_batch(load(SMOL), each) for each in (row, str(row), batch, str(batch))]
    results += [
        check_batch(load(SMOL), each, shifted=True)
        for each in (batch, {"input_ids": ids[:-1], "labels": labels})
    ]
    expected = ["stop-token-not-trained"] if form == "input" else []
    assert list(map(codes, results)) == [expected] * len(results)


LLAMA_2 = (
    "{% for m in messages %}{% if m.role == 'user' %}{{ bos_token }}[INST] {{ m.content }} [/INST]"
    "{% else %} {{ m.content }} {{ eos_token }}{% endif %}{% endfor %}"
)


def test_a_template_may_begin_each_question_with_the_bos(tmp_path):
    files = {"tokenizer.model": mistral_file("tokenizer.model.v1"), "chat_template.jinja": LLAMA_2}
    files = configured(files, tokenizer_class="LlamaTokenizer", legacy=False, add_bos_token=True)
    tokenizer = tokviz.load(folder_with(tmp_path, files))
    chat = tokviz.render_chat(tokenizer, TALK)
    assert codes(check(tokenizer, chat.ids, chat.assistant_mask), "warning") == []


def test_a_header_may_take_in_the_end_of_the_turn_before_it():
    tokenizer = chat_model(BASE, trl_templates()["phi4_training"])
    row = masked(tokenizer, [{"role": "system", "content": "Be brief."}, *TALK])
    assert codes(check(tokenizer, *row), "warning") == []


def test_without_markers_each_stretch_of_labels_is_a_reply():
    texts = ["User: Hi\nBot:", " Hello.<|endoftext|>", "User: When?\nBot:", " Now.<|endoftext|>"]
    parts = reference(GPT2)(texts).input_ids
    mask = [at % 2 for at, part in enumerate(parts) for _ in part]
    assert check(load(GPT2), [token for part in parts for token in part], mask).findings == []


def test_a_guess_of_blocks_turns_no_fault_into_a_pass():
    tokenizer = chat_model(BASE)
    ids, mask = masked(tokenizer, TALK)
    mask[-8:] = [0] * 8
    plain = tokenizer("Plain text.<|im_end|>").input_ids
    positions = [*range(len(ids)), *range(len(plain))]
    assert codes(check(tokenizer, ids, mask)) == ["mask-misplaced"]
    packed = check(tokenizer, ids + plain, mask + [1] * len(plain), position_ids=positions)
    assert packed.verdict.startswith("Only partly checked")


@pytest.mark.parametrize(
    ("name", "batch"),
    [
        (BERT, {"input_ids": [[101, 102]], "labels": [1]}),
        (T5, {"input_ids": [[1]], "labels": [[1782, 1]]}),
    ],
)
def test_an_encoders_empty_input_is_named_as_ids_too(name, batch):
    assert codes(check_batch(load(name), batch)) == ["empty-prompt"]
