"""`check_trainer` on SmolLM2-135M with LoRA, against two of its steps. It needs PyTorch."""

import tempfile
import time

from huggingface_hub import snapshot_download

import tokviz
from tests.benchmarks.measure import flores, report
from tests.support import SMOL
from tests.training.trainers import own_tokenizer, peft, trainer, transformers, turns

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
