"""The Detokenize page, with a reply and with labels."""

from tests.app.reading import metrics, said
from tests.support import ROOT


def test_a_reply_needs_no_tokenizer(open_app):
    app = open_app("detokenize", tokenizer="not a name")
    app.text_area("ids").set_value((ROOT / "tokviz/ui/examples/reply.json").read_text()).run()
    assert (metrics(app), list(app.error)) == (
        {"Tokens": "20", "Perplexity": "6.59", "Mean loss": "1.89"},
        [],
    )
    assert app.dataframe[0].value["token"][16] == " William"
    app.text_area("ids").set_value('{"response": "Hi", "done": true}').run()
    assert "top_logprobs" in said(app.error)


def test_the_table_of_a_training_sample_has_its_labels(open_app):
    app = open_app("detokenize", tokenizer="demo")
    app.text_area("ids").set_value("{'input_ids': [40, 41], 'labels': [-100, 41]}").run()
    assert list(app.dataframe[0].value["label"]) == [-100, 41]
