import pytest
from hypothesis import given

from tests.support import RUST_BACKED, load, reference, texts


@pytest.mark.parametrize("name", RUST_BACKED)
@given(text=texts)
def test_offsets_are_transformers(name, text):
    encoded = reference(name)(text, add_special_tokens=False, return_offsets_mapping=True)
    [(_, offsets)] = load(name).backend.encode_with_offsets([text], trimmed=True)
    assert list(map(offsets.at, range(len(offsets.starts)))) == encoded["offset_mapping"]
