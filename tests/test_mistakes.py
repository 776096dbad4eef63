"""The mistakes that people make with the API get a `TokvizError` that names the fix."""

import pytest

import tokviz
from tests.support import GPT2, SMOL, load, reference
from tokviz import TokvizError

HI = [{"role": "user", "content": "Hi"}]
CALLS = {
    tokviz.tokenize: ["a"],
    tokviz.detokenize: [[1]],
    tokviz.compare_texts: ["a", "b"],
    tokviz.add_tokens: [["a"]],
    tokviz.try_tokens: [["a"], "a"],
    tokviz.suggest_tokens: ["a", 1],
    tokviz.render_chat: [HI],
    tokviz.explain: ["a"],
}


@pytest.mark.parametrize("function", CALLS, ids=lambda each: each.__name__)
def test_a_wrong_type_in_any_place(function):
    for tokenizer in ("demo", None):
        with pytest.raises(TokvizError, match=r"tokviz\.load"):
            function(tokenizer, *CALLS[function])
    for place in range(len(CALLS[function])):
        for wrong in (None, 2.5):
            arguments = [wrong if at == place else each for at, each in enumerate(CALLS[function])]
            with pytest.raises(TokvizError):
                function(load("demo"), *arguments)


@pytest.mark.parametrize(
    "call",
    [
        lambda: tokviz.load(None),
        lambda: tokviz.load(GPT2, revision=3),
        lambda: tokviz.parse_ids([1, 2]),
        lambda: tokviz.measure_corpus(None, [__file__]),
        lambda: tokviz.measure_corpus([2.5], [__file__]),
        lambda: tokviz.check_model(None),
        lambda: tokviz.diff_tokenizers("demo", 2.5),
    ],
)
def test_other_wrong_types(call):
    with pytest.raises(TokvizError, match="is of the type"):
        call()


def test_one_tokenizer_and_one_file_need_no_lists():
    with pytest.warns(UserWarning, match="has no column"):
        table = tokviz.measure_corpus("demo", __file__, column="text")
    assert table["tokenizer"].tolist() == ["demo"]


@pytest.mark.parametrize("name", ["tool_use", "my/chat_template.jinja"])
def test_a_name_or_a_path_is_not_rendered_as_a_template(name):
    with pytest.raises(TokvizError, match="are named “default”"):
        tokviz.render_chat(load("demo"), HI, template=name)


def test_a_tool_may_be_a_function():
    def get_tide(port: str):
        """The next low tide.

        Args:
            port: A port.
        """

    options = {"tools": [get_tide]}
    template = "{{ tools | tojson }}"
    expected = reference(SMOL).apply_chat_template(
        HI, chat_template=template, tokenize=False, **options
    )
    assert tokviz.render_chat(load(SMOL), HI, template=template, **options).text == expected
