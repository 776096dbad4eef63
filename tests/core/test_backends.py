import pickle

import pytest
from hypothesis import given

from tests.support import RUST_BACKED, load, reference, texts


@pytest.mark.parametrize("name", RUST_BACKED)
@given(text=texts)
def test_offsets_are_transformers_one_by_one_and_all_at_once(name, text):
    encoded = reference(name)(text, add_special_tokens=False, return_offsets_mapping=True)
    [(_, offsets)] = load(name).backend.encode_with_offsets([text], trimmed=True)
    assert list(offsets) == encoded["offset_mapping"]
    assert [offsets[at] for at in range(len(offsets))] == encoded["offset_mapping"]


@pytest.mark.parametrize("name", RUST_BACKED)
def test_offsets_behave_as_a_list(name):
    [(_, offsets)] = load(name).backend.encode_with_offsets(["a b"])
    assert (offsets[0], offsets[-1][1]) == ((0, 1), 3)
    assert pickle.loads(pickle.dumps(offsets))[-1] == offsets[-1]
    with pytest.raises(IndexError):
        offsets[len(offsets)]
