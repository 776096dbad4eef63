import json
import os
import pty
import re
import subprocess
import sys
from contextlib import suppress

import pytest

from tests.support import BERT, GPT2, ROOT

HOSTILE = "a\x1b]0;title\x07b\x9b2J\r"
CHAT = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Yes"}]


def in_a_terminal(*arguments, **variables):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-c", "from tokviz.cli import main; main()", *arguments]
    settings = os.environ | {"TERM": "xterm-256color", "NO_COLOR": ""} | variables
    subprocess.run(command, stdout=theirs, stderr=theirs, env=settings, cwd=ROOT, check=True)
    os.close(theirs)
    printed = b""
    with suppress(OSError):  # how Linux ends a closed terminal's output
        while chunk := os.read(ours, 4096):
            printed += chunk
    os.close(ours)
    return printed.decode()


def test_a_pipe_gets_boundaries_without_colour(run):
    assert run("show", "-t", GPT2, "Hello world")[1] == "Hello│ world│\n"


def test_a_conversation_shows_what_is_trained(run):
    _, out, _ = run("show", "-t", "demo", "--chat", json.dumps(CHAT))
    assert re.findall("⟦(.*)⟧", out.replace("│", "")) == ["Yes<|im_end|>"]


def test_what_is_cut_is_marked(run):
    _, out, err = run("show", "-t", BERT, "--max-length", 4, "a b c d")
    assert "c d" in out.partition("✂")[2]
    assert "truncated" in err


@pytest.mark.slow
def test_a_terminal_gets_colour_and_none_of_the_texts_control_characters():
    printed = in_a_terminal("show", "-t", "demo", HOSTILE)
    assert "48;" in printed
    assert re.sub(r"\x1b\[[\d;]*m|\r\n", "", printed).isprintable()


@pytest.mark.slow
def test_no_color_is_honoured():
    printed = in_a_terminal("show", "-t", "demo", "Hello world", NO_COLOR="1")
    assert "│" in printed
    assert "48;" not in printed


def test_json_gives_each_token_s_line_and_field(run, tmp_path):
    (tmp_path / "t.jinja").write_text("Q\n{% for m in messages %}\n {{ m.content }}{% endfor %}")
    flags = "--chat", "--json", "--template", tmp_path / "t.jinja"
    tokens = json.loads(run("show", "-t", GPT2, *flags, json.dumps(CHAT))[1])["tokens"]
    assert [(token["piece"], token["line"], token["field"]) for token in tokens] == [
        ("Q", 1, None),
        ("Ċ", 1, None),
        ("ĠHi", 3, "messages[0].content"),
        ("ĠYes", 3, "messages[1].content"),
    ]
