import sys
from itertools import accumulate

import regex
from hypothesis import given
from hypothesis import strategies as st

from tests.support import texts
from tokviz.core.characters import cluster_bounds


def reference(text):
    return [0, *accumulate(map(len, regex.findall(r"\X", text)))]


@given(texts)
def test_clusters_are_unicodes(text):
    assert cluster_bounds(text).tolist() == reference(text)


def test_every_character_clusters_as_unicode_says():
    everything = "".join(map(chr, range(sys.maxunicode + 1)))
    assigned = regex.sub(r"[\p{Cn}\p{Cs}\p{Co}\p{Han}]", "", everything)
    for neighbour in "क가":
        text = neighbour.join(assigned)
        assert cluster_bounds(text).tolist() == reference(text)


@given(st.lists(st.sampled_from("🇳🇴a\u200d\u0301🦀\u0600\r\nक्")).map("".join))
def test_clusters_with_flags_are_unicodes(text):
    assert cluster_bounds(text).tolist() == reference(text)
