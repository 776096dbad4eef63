"""`check_trainer` on SmolLM2-135M with LoRA, against two of its steps, and on a million rows.

It needs PyTorch.
"""

import tempfile
import time

import pyarrow as pa
from huggingface_hub import snapshot_download

import tokviz
from tests.benchmarks.measure import best_times, flores, report
from tests.support import SMOL
from tests.training.trainers import datasets, own_tokenizer, peft, trainer, transformers, turns

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        snapshot_download(SMOL, local_dir=folder, allow_patterns=["*.json", "model.safetensors"])
        model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype="float32")
        lines = flores("eng_Latn")
        rows = [{"messages": turns(*lines[at : at + 4])} for at in range(0, 400, 4)]
        lora = {"peft_config": peft.LoraConfig(target_modules="all-linear")}
        found = trainer("SFT", rows, own_tokenizer(template=None), model, lora, max_steps=2)
        start = time.perf_counter()
        print(tokviz.check_trainer(found).verdict)  # its first call, with every import
        seconds = time.perf_counter() - start
        report("check_trainer", seconds, found.train().metrics["train_runtime"], target=1)

    talks = [turns(*lines[at : at + 6]) for at in range(0, 990, 1)]
    ids = pa.array(own_tokenizer().apply_chat_template(talks)["input_ids"], pa.list_(pa.int32()))
    columns = {"input_ids": ids, "labels": ids, "messages": pa.array(talks)}
    million = datasets.Dataset(pa.concat_tables([pa.table(columns)] * 1011), fingerprint="million")
    found = trainer("SFT", million.shuffle(0), dataset_kwargs={"skip_prepare_dataset": True})
    (seconds,) = best_times(lambda: print(tokviz.check_trainer(found).report.details[0]), rounds=2)
    report("check_trainer on a million rows", seconds, 10, target=1)
