import http.client
import json
import subprocess
import sys
from contextlib import closing

import pytest

from tests.browser.driver import serve
from tests.support import BERT, GPT2, ROOT, SMOL, T5
from tokviz import launcher

HELLO = b'[{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Yes"}]'


def test_encode(run, tmp_path, monkeypatch):
    assert run("encode", "-t", GPT2, "Hello world") == (0, "15496 995\n", "")
    assert run("encode", "-t", GPT2, "") == (0, "\n", "")
    assert run("encode", "-t", GPT2, "--count", stdin=b"    return x  \n") == (0, "8\n", "")
    (tmp_path / "a.txt").write_bytes("Hello\r\n".encode("utf-16"))
    monkeypatch.setenv("DEFAULT_TOKENIZER_NAME", GPT2)
    status, out, err = run("encode", "-f", tmp_path / "a.txt")
    assert (status, out, "read as UTF-16" in err) == (0, "15496 201 198\n", True)
    assert run("encode", "-f", tmp_path / "a.txt", "--encoding", "utf-16") == (0, out, "")


def test_counts_of_files_and_folders(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DEFAULT_TOKENIZER_NAME", GPT2)
    (tmp_path / "docs").mkdir()
    files = {
        "a.txt": b"one two",
        "docs/b.md": b"a b c",
        "docs/.c": b"d",
        "docs/e.png": b"\x89PNG\0\0\1",
    }
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    listed = ["2", "a.txt", "3", "docs/b.md", "5", "total"]
    for arguments in (["a.txt", "docs"], ["-f", "a.txt", "-f", "docs"]):
        status, out, err = run("encode", "--count", *arguments)
        assert (status, out.split(), ".c" in err, "e.png" in err) == (0, listed, True, True)
    assert run("encode", "--count", "docs/")[1].split() == ["3", "docs/b.md"]
    assert run("encode", "--count", "-f", "a.txt")[1] == "2\n"
    status, out, err = run("encode", "--count", "docs")
    assert (out, "taken as the text" in err) == ("1\n", True)
    status, out, err = run("encode", "--count", "a.txt", "missing")
    assert (status, "The total lacks missing" in err) == (2, True)


def test_decode(run):
    assert run("decode", "-t", GPT2, "-100", "15496", "995") == (0, "Hello world\n", "")
    batch = b"{'input_ids': tensor([[8583], [60000]]), 'attention_mask': tensor([[1], [1]])}"
    status, out, err = run("decode", "-t", GPT2, stdin=batch)
    assert (status, out) == (0, "sea\n⟨unknown ID 60000⟩\n")
    assert "unknown-id" in err
    assert json.loads(run("decode", "-t", GPT2, "--json", "8583")[1])["text"] == "sea"


def test_chat_prints_one_conversation(run, tmp_path):
    prompt = "<|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\nYes<|im_end|>\n"
    assert run("chat", "-t", "demo", stdin=HELLO) == (0, prompt, "")
    assert (
        json.loads(run("chat", "-t", "demo", "--json", stdin=HELLO)[1])["mask_source"] == "template"
    )
    (tmp_path / "t.jinja").write_text("{{ messages[0].content }}")
    status, out, err = run("chat", "-t", "demo", "--template", tmp_path / "t.jinja", stdin=HELLO)
    assert (status, out, "message-dropped" in err) == (1, "Hi", True)


def test_audit_gates_a_data_set(run):
    good = b'{"messages": %s}\n' % HELLO
    assert run("audit", "-", "-t", "demo", stdin=good * 2)[0] == 0
    assert run("audit", "-", "-t", "demo", "--max-length", 5, stdin=good * 2)[0] == 1
    status, out, err = run("audit", "-", "-t", "demo", "--json", stdin=good + b"{oops\n" + good)
    assert (status, json.loads(out)["conversations"], json.loads(out)["bad_lines"]) == (1, 2, 1)
    assert err.startswith("warning: bad-row (the input:2): Line 2 of the input is not valid JSON")


def test_corpus_ranks_by_loss_first(run, tmp_path):
    (tmp_path / "ja.txt").write_text("船は朝に出ます\n\n海\n", encoding="utf-8")
    _, out, _ = run("corpus", "--lines", "--json", "-t", T5, "-t", GPT2, tmp_path / "ja.txt")
    rows = [(row["tokenizer"], row["documents"], row["lost_chars"]) for row in json.loads(out)]
    assert rows == [(GPT2, 2, 0), (T5, 2, 8)]


@pytest.mark.parametrize(
    ("flags", "is_local"),
    [([], True), (["--server.address", "localhost"], True), (["--server.address=0.0.0.0"], False)],
)
def test_local_files_are_allowed_on_loopback_alone(flags, is_local):
    assert ("TOKVIZ_LOCAL_FILES" in launcher.environment_for(flags)) == is_local
    assert ("STREAMLIT_SERVER_ALLOWED_HOSTS" in launcher.environment_for(flags)) == is_local


@pytest.mark.slow
def test_the_launcher_opens_a_session_for_loopback_names_alone():
    def status(host):
        headers = {
            "Host": f"{host}:{port}",
            "Origin": f"http://{host}:{port}",
            "Connection": "Upgrade",
            "Upgrade": "websocket",
            "Sec-WebSocket-Version": "13",
            "Sec-WebSocket-Key": "dGhlIHNhbXBsZSBub25jZQ==",
        }
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
            connection.request("GET", "/_stcore/stream", headers=headers)
            return connection.getresponse().status

    launch = [sys.executable, "-c", "from tokviz.cli import main; main()"]
    with serve(launch, DEFAULT_TOKENIZER_NAME="demo") as server:
        port = int(server.url.rpartition(":")[2])
        hosts = ["127.0.0.1", "localhost", "[::1]", "rebound.invalid"]
        assert list(map(status, hosts)) == [101, 101, 101, 403]


def test_encode_json_has_the_fields_of_the_api(run):
    _, out, err = run("encode", "-t", BERT, "--json", "--no-add-special-tokens", "a 🙂")
    document = json.loads(out)
    assert (document["ids"], document["lost_chars"], document["decoded"]) == (
        [1037, 100],
        1,
        "a [UNK]",
    )
    assert document["segments"][1:] == [{"text": " ", "tokens": []}, {"text": "🙂", "tokens": [1]}]
    assert document["findings"][0]["code"] == "text-lost"
    assert err.startswith("warning: text-lost (line 1, column 3)")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["encode", "-t", "no such", "a"], "not a Hub ID"),
        (["encode", "-f", "missing.txt"], "No such file"),
        (["encode", "a", "-f", __file__], "not both"),
        (["encode", "-t", "demo", "\udcff"], "half of a character"),
        (["decode", "[1, ..., 3]"], "cut short"),
        (["decode", '{"input_ids": ["388", "120"]}'], "is in quotes"),
        (["decode", '{"text": "Hi"}'], "holds no IDs"),
        (["encodes"], "No such command"),
    ],
)
def test_bad_input_exits_2(run, arguments, message):
    status, out, err = run(*arguments)
    assert (status, out) == (2, "")
    assert message in err


def test_importing_tokviz_loads_no_large_library():
    large = {"streamlit", "transformers", "pandas", "pyarrow"}
    script = f"import sys, tokviz.cli; print({large} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True) == "set()\n"


def test_one_conversation_can_be_audited(run):
    unanswered = b'[{"role": "user", "content": "Only me"}]'
    assert run("chat", "-t", "demo", stdin=unanswered)[0] == 0
    status, out, _ = run("audit", "-", "-t", "demo", "--json", stdin=unanswered)
    assert (status, json.loads(out)["no_trained_token"]) == (1, 1)


def test_only_streamlits_own_flags_go_to_it(run):
    assert run("--version")[1].startswith("tokviz, version ")
    status, _, err = run("--tokenizer", "demo", "encode", "Hi")
    assert (status, "tokviz -h" in err or "tokviz --help" in err) == (2, True)


def test_an_audit_says_once_that_the_engines_disagree(run):
    steps = HELLO.replace(b"Yes", rb"Steps:\n\n1. Mix")
    status, out, err = run(
        "audit", "-", "-t", SMOL, "--json", stdin=b"\n".join([HELLO, steps, steps])
    )
    assert (status, err.count("engines-disagree")) == (0, 1)
    assert "note: engines-disagree (2 rows, first at the input:2, message 2)" in err
    counted = {"level": "note", "code": "engines-disagree", "conversations": 2}
    assert counted in json.loads(out)["findings"]
    assert "engines-disagree" not in run("audit", "-", "-t", SMOL, stdin=HELLO)[2]


def test_chat_names_the_keys_that_it_does_not_use(run):
    request = b'{"messages": %s, "temperature": 1}' % HELLO
    assert "is not given “temperature”" in run("chat", "-t", "demo", stdin=request)[2]


def test_over_many_messages_are_one_error(run, monkeypatch):
    trace = json.dumps([{"role": "user", "content": "a"}] * 1500).encode()
    assert run("chat", "-t", "demo", stdin=trace)[1].count("<|im_start|>") == 1500
    monkeypatch.setenv("TOKVIZ_MAX_MESSAGES", "1000")
    status, _, err = run("chat", "-t", "demo", stdin=trace)
    assert (status, len(err.splitlines()), "limit of 1,000 messages" in err) == (2, 1, True)


def test_the_audit_as_a_gate(run, tmp_path):
    long, empty = (HELLO.replace(b"Yes", reply) for reply in (b"Yes " * 50, b""))
    (tmp_path / "a.jsonl").write_bytes(b"\n".join([HELLO] * 8 + [long, empty]))
    audit = ["audit", "-t", "demo", tmp_path / "a.jsonl", "--max-length", 40]
    status, out, _ = run(*audit, "--rows", tmp_path / "rows.jsonl")
    assert (status, out.splitlines()[-1]) == (
        1,
        f"Fix this before you train: 2 problems in 10 rows of {tmp_path / 'a.jsonl'}, with "
        "the tokenizer demo.",
    )
    assert out.startswith("rows: 10 · tokens: 286 · trained: 55 · longest: 162 · cut off: 1\n")
    failing = map(json.loads, (tmp_path / "rows.jsonl").read_text().splitlines())
    assert [(each["row"], each["codes"]) for each in failing] == [
        (9, ["over-max-length"]),
        (10, ["empty-reply"]),
    ]
    assert run(*audit, "--ignore", "empty-reply", "--max-cut", 0.05)[0] == 1
    assert run(*audit, "--ignore", "empty-reply", "--max-cut", 0.1)[::2][0] == 0
    assert run(*audit, "--ignore", "empty-replies")[0] == 2


def test_the_audit_takes_template_variables_and_standard_input(run, tmp_path):
    (tmp_path / "t.jinja").write_text("{{ 'Hello' * times }}")
    flags = ["--template", tmp_path / "t.jinja", "--var", "times=3", "--json"]
    assert json.loads(run("audit", "-t", GPT2, "-", *flags, stdin=HELLO)[1])["tokens"] == 3


def test_a_terminal_gets_no_raw_escape_and_a_pipe_gets_the_exact_text(run, monkeypatch):
    text = "a\x1b[2J\x9b\n\tb"
    ids = run("encode", "-t", "demo", text)[1].split()
    assert run("decode", "-t", "demo", *ids)[1] == f"{text}\n"
    monkeypatch.setattr(type(sys.stdout), "isatty", lambda _: True)
    assert run("decode", "-t", "demo", *ids)[1] == "a\\x1b[2J\\x9b\n\tb\n"
    chat = json.dumps([{"role": "user", "content": text}]).encode()
    assert "\x1b" not in run("chat", "-t", "demo", stdin=chat)[1]
    assert "\x1b" not in run("encode", "-t", "demo", "-f", "\x1b[2J")[2]


def test_json_is_not_ignored_when_files_are_counted(run, tmp_path):
    status, out, err = run("encode", "-t", "demo", "--count", "--json", "-f", tmp_path)
    assert (status, out, "tokviz corpus --json" in err) == (2, "", True)
