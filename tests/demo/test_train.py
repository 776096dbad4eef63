from tests.mock_hub import DEMO_FILES
from tests.support import load
from tokviz.demo.train import train


def test_the_script_makes_the_tokenizer_that_is_shipped():
    assert train().encode() == DEMO_FILES["tokenizer.json"]


def test_demo_is_small_and_complete():
    demo = load("demo")
    assert sum(map(len, DEMO_FILES.values())) < 300_000
    assert (demo.backend.algorithm, demo.backend.missing_bytes) == ("Byte-level BPE", b"")
    assert "default" in demo.chat_templates
