"""Train the built-in `demo` tokenizer on corpus.txt: `python -m tokviz.demo.train`."""

from pathlib import Path

from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

FOLDER = Path(__file__).parent


def train() -> str:
    """The content of tokenizer.json."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=1200,
        special_tokens=["<|endoftext|>", "<|im_start|>", "<|im_end|>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator([(FOLDER / "corpus.txt").read_text(encoding="utf-8")], trainer)
    return f"{tokenizer.to_str()}\n"


if __name__ == "__main__":
    (FOLDER / "tokenizer.json").write_text(train(), encoding="utf-8")
