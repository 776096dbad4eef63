import pytest

from tokviz.inputs.token_lists import as_record, edited_as_lines


@pytest.mark.parametrize(("line", "is_special"), [("<|nodes|>", True), ("<|edge|>", False)])
def test_only_a_new_spelling_takes_over_a_token_s_flags(line, is_special):
    (record,) = edited_as_lines([as_record("<|node|>") | {"special": True}], {}, line)
    assert (record["content"], record["special"]) == (line, is_special)
