import weakref

from walker.execution.pool import ProcessPool

_left_behind = []


class Knot:
    def __init__(self):
        self.itself = self


def count_old_knots_and_tie_one():
    alive = sum(knot() is not None for knot in _left_behind)
    _left_behind.append(weakref.ref(Knot()))
    return alive


def test_a_jobs_cyclic_garbage_is_gone_before_the_next():
    with ProcessPool(1) as pool:
        assert [pool.submit(count_old_knots_and_tie_one).result() for _ in range(3)] == [0, 0, 0]
