import threading
from concurrent.futures import ThreadPoolExecutor

from tokviz.lazy import cached_property


class Result:
    def __init__(self, work):
        self.work = work

    @cached_property
    def part(self):
        return self.work()


def test_two_results_are_worked_out_at_the_same_time_and_each_only_once():
    both_have_begun = threading.Barrier(2, timeout=30)
    results = [Result(both_have_begun.wait) for _ in range(2)]
    with ThreadPoolExecutor(2) as pool:
        parts = list(pool.map(lambda result: result.part, results))
    assert sorted(parts) == [0, 1]
    assert [result.part for result in results] == parts
