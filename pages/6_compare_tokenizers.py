"""Which tokenizer suits a text, a language or a corpus."""

from tokviz.ui.parts import widgets
from tokviz.ui.screens.compare_tokenizers import corpora, lineup, one_text
from tokviz.ui.shell import fields, navigation

sidebar = navigation.enter()
names = lineup.choose()


def on_one_text() -> None:
    sidebar.offer_colours()
    text = widgets.live_area("Text", fields.TOKENIZERS_TEXT, 68)
    one_text.draw(lineup.load_all(names), text)


widgets.tabs(
    fields.TOKENIZERS_TAB,
    text=on_one_text,
    corpora=lambda: corpora.draw(lineup.load_all(names)),
)
