"""Share out the change in a text's token count among the matches of its added tokens.

With `ion` added to GPT-2, `the international nation` goes from 3 tokens to 7:

    before   |the| international    | nation   |
    after    |the| internat|ion|al  | n|at|ion |
    saved      0          -2             -2

The edges that both rows have cut the text into regions. What a region saves goes to the matches in
it. A region that changed but holds no match, such as a space left alone beside one, counts for the
nearest match. So the shares sum to the change in the whole count.
"""

import numpy as np

from tokviz.core.characters import Ints
from tokviz.core.tokenization import Tokenization


def saving_of_each_match(before: Tokenization, after: Tokenization, matches: Ints) -> Ints:
    """`matches` holds positions in `after`, and is not empty."""
    region_starts = np.intersect1d(before.segments.text_bounds, after.segments.text_bounds)

    def region_of(indexes: Ints) -> Ints:
        return np.searchsorted(region_starts, indexes, "right") - 1

    def count_in_each_region(indexes: Ints) -> Ints:
        return np.bincount(region_of(indexes), minlength=len(region_starts))

    starts, ends = after.starts[matches], after.ends[matches]
    saved = count_in_each_region(before.starts) - count_in_each_region(after.starts)
    sharers, region = count_in_each_region(starts), region_of(starts)

    # 5 tokens saved by 2 matches give 3 and 2: the earlier matches get the remainder.
    shares, remainder = np.divmod(saved[region], sharers[region])
    earlier_in_region = np.arange(len(region)) - np.searchsorted(region, region)
    shares += earlier_in_region < remainder

    unclaimed = np.flatnonzero((sharers == 0) & (saved != 0))
    halfway_between_matches = (ends[:-1] + starts[1:]) / 2
    nearest = np.searchsorted(halfway_between_matches, region_starts[unclaimed])
    np.add.at(shares, nearest, saved[unclaimed])
    return shares
