"""Which tokenizer suits a text, a language or a corpus."""

from tokviz.ui import shell, tokenizer_panels, widgets

shell.enter()

names = tokenizer_panels.others()


def one_text() -> None:
    text = tokenizer_panels.text_input()
    tokenizer_panels.one_text(tokenizer_panels.load_all(names), text)


widgets.tabs(
    "tokenizers_tab",
    {
        "One text": one_text,
        "Languages and corpora": lambda: tokenizer_panels.corpus(tokenizer_panels.load_all(names)),
    },
)
