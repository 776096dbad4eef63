from click.testing import CliRunner

from tests.app.reading import metrics, said
from tokviz.cli.decode import decode

LINE = "Sample 3 of the training set: {'input_ids': [40, 41]}."


def test_the_page_and_the_command_say_what_they_skipped_of_a_log_line(open_app):
    app = open_app("detokenize", tokenizer="demo")
    app.text_area("ids").set_value(LINE).run()
    assert metrics(app)["IDs"] == "2"
    for text in (said(app.caption), CliRunner().invoke(decode, ["-t", "demo", LINE]).stderr):
        assert "Skipped as the words of a log" in text
