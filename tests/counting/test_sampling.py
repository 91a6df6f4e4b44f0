"""Samples of the values of inputs."""

import numpy as np
import pytest

from tests.counting.helpers import counted


def values(work, op):
    (record,) = (each for each in counted(work, sample_values=True).records() if each.call.op == op)
    return record.values


def test_only_when_asked_and_only_where_cost_can_depend_on_values():
    x = np.ones(4)
    assert counted(lambda: np.sin(x)).records()[0].values == ()
    assert values(lambda: x + x, "add") == ()


def test_a_small_input_is_taken_whole_and_before_the_call():
    x = np.array([[1.0, 2.0], [3.0, 4.0]], dtype="f4")
    assert values(lambda: np.exp(x.T, out=x.T), "exp") == ((1.0, 3.0, 2.0, 4.0),)
    assert values(lambda: np.exp([1 + 2j, 3j]), "exp") == ((1.0, 2.0, 0.0, 3.0),)
    assert values(lambda: np.arange(2) ** 2.5, "power") == ((0.0, 1.0), (2.5,))


def test_a_large_input_is_covered_evenly_and_not_in_step_with_any_period():
    x = np.arange(256 * 64, dtype=float)
    (sample,) = values(lambda: np.sin(x), "sin")
    assert [int(value) // 64 for value in sample] == list(range(256))
    assert 96 < sum(value % 2 for value in sample) < 160
    assert values(lambda: np.sin(x), "sin") == (sample,)


def test_inputs_of_one_size_are_sampled_at_the_same_places():
    x = np.arange(1.0, 1001.0)
    y = -x
    first, second = values(lambda: [np.arctan2(x, y) for _ in range(5)], "arctan2")
    assert first == tuple(-value for value in second)


@pytest.mark.parametrize("size", [1, 10, 1000])
def test_all_the_calls_are_represented(size):
    arrays = [np.full(size, float(number)) for number in range(1000)]
    (sample,) = values(lambda: [np.sin(array) for array in arrays], "sin")
    assert len(sample) == 256
    assert all(40 < count < 90 for count in np.histogram(sample, 4, (0, 1000))[0])


def test_interp_has_its_points_and_its_table():
    assert values(lambda: np.interp([0.5], [0.0, 1.0], [3.0, 4.0]), "interp") == ((0.5,), (0.0, 1.0))
