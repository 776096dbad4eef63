"""The real programs agree that a fix works."""

import json

import pytest

import tokviz
from tests.support import SMOL, codes, configured, data_file, finding, folder_with, needs, reference
from tests.training.trainers import (
    datasets,
    own_tokenizer,
    peft,
    talks,
    tiny_model,
    trainer,
    transformers,
)
from tokviz.models.fixes.editing import Edited
from tokviz.sources.resolve import resolve


def new_tokens(model):
    """Of a model that is made to write the token that ends a reply."""
    prompt = reference(SMOL)("a", return_tensors="pt")
    return model.generate(**prompt, max_new_tokens=5, sequence_bias=[[[2], 100.0]]).shape[1] - 1


@pytest.fixture
def never_stopping(tmp_path):
    tiny_model(own_tokenizer(), eos_token_id=0).save_pretrained(tmp_path / "model")
    own_tokenizer().save_pretrained(tmp_path / "model")
    return tmp_path / "model"


def test_transformers_loads_the_fixed_model_and_stops(never_stopping, tmp_path):
    config = json.loads((never_stopping / "config.json").read_text())
    assert new_tokens(transformers.AutoModelForCausalLM.from_pretrained(never_stopping)) == 5
    (never_stopping / "config.json").write_text(json.dumps(config | {"vocab_size": 49000}))
    assert tokviz.fix_model(never_stopping, tmp_path / "fixed").ok
    assert new_tokens(transformers.AutoModelForCausalLM.from_pretrained(tmp_path / "fixed")) == 1


def test_the_line_for_an_adapter_makes_it_stop(never_stopping, tmp_path):
    base = transformers.AutoModelForCausalLM.from_pretrained(never_stopping)
    peft.get_peft_model(base, peft.LoraConfig(target_modules=["q_proj"])).save_pretrained(
        tmp_path / "a"
    )
    message = finding(tokviz.check_model(tmp_path / "a"), "never-stops").message
    model = peft.AutoPeftModel.from_pretrained(tmp_path / "a")
    assert new_tokens(model) == 5
    exec(message.partition("Set “")[2].partition("”")[0], {"model": model})
    assert new_tokens(model) == 1
    model.merge_and_unload().save_pretrained(tmp_path / "merged")
    assert tokviz.check_model(tmp_path / "merged", base=never_stopping).ok


@pytest.mark.parametrize("file", ["chat_template.json", "processor_config.json"])
def test_a_processor_loads_with_the_template_that_the_edit_gives_it(file, tmp_path):
    tokenizer = own_tokenizer()
    tokenizer.save_pretrained(tmp_path)
    folder_with(tmp_path, configured({}, file, chat_template="{{ messages[0].content }}"))
    edit, source = finding(tokviz.check_model(tmp_path), "templates-differ").edit, resolve(tmp_path)
    folder_with(tmp_path, Edited(source, source.read(), [edit]).read().files)
    settings, _ = transformers.ProcessorMixin.get_processor_dict(tmp_path)
    assert settings["chat_template"] == tokenizer.chat_template
    assert "templates-differ" not in codes(tokviz.check_model(tmp_path))


@pytest.mark.parametrize(
    ("name", "kind", "form", "suffix"),
    [
        ("alpaca", "SFT", "messages", "parquet"),
        ("sharegpt_tools", "SFT", "messages", "jsonl"),
        ("sharegpt_tools", "SFT", "ids", "parquet"),
        ("preference", "DPO", "messages", "jsonl"),
    ],
)
@needs("trl>=1.20")
def test_trl_trains_on_the_kept_rows_with_the_audits_tokens(name, kind, form, suffix, tmp_path):
    from tests.mock_hub import DEMO_FOLDER

    tokenizer, kept = own_tokenizer(str(DEMO_FOLDER), None), tmp_path / f"kept.{suffix}"
    audit = tokviz.audit_dataset(
        tokenizer, data_file(f"datasets/{name}.json"), max_length=10**5, keep=kept, keep_as=form
    )
    read = datasets.Dataset.from_json if suffix == "jsonl" else datasets.Dataset.from_parquet
    loss = {"assistant_only_loss": form == "messages"} if kind == "SFT" else {}
    found = trainer(
        kind,
        read(str(kept), cache_dir=tmp_path),
        tokenizer,
        max_length=None,
        max_steps=1,
        per_device_train_batch_size=1,
        **loss,
    )
    size, trained = audit.totals["tokens"], audit.totals["trained_tokens"]
    check = tokviz.check_trainer(found, batches=20)
    assert (check.ok, f"{size:,} tokens. {trained:,} have a label" in check.report.details[0]) == (
        True,
        True,
    )
    assert found.train().global_step == 1


@needs("datasets>=4.7")
def test_the_fix_for_nulls_keeps_trl_from_both_faults():
    from tests.mock_hub import DEMO_FOLDER

    def row(key):
        call = {"function": {"name": "f", "arguments": {key: "x"}}}
        return {
            "messages": [
                *talks()[0][:1],
                {"role": "assistant", "content": "", "tool_calls": [call]},
            ]
        }

    tokenizer, rows = own_tokenizer(str(DEMO_FOLDER), None), [row("a"), row("b")]
    assert "null-in-tools" in codes(
        tokviz.audit_dataset(tokenizer, datasets.Dataset.from_list(rows))
    )
    fixed = datasets.Dataset.from_list(rows, on_mixed_types="use_json")
    assert tokviz.audit_dataset(tokenizer, fixed).findings == []
    assert '"arguments": {"a": "x"}}' in tokenizer.decode(
        trainer("SFT", fixed, tokenizer).train_dataset[0]["input_ids"]
    )
