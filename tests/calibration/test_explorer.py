from dataclasses import replace
from functools import partial

import pytest

from flopcal.calibration.explorer import POLICIES, Episode, least_sure, play, spread
from flopcal.calibration.instrument import open_instrument
from flopcal.errors import InputError
from flopcal.kernels.ops import KERNELS

GRID = tuple((n,) for n in (8, 16, 32, 64, 128, 256))
EPISODE = Episode(KERNELS["add"], "float64", GRID, held_out=((48,),), candidates=((24,), (96,), (192,)))


@pytest.fixture
def measure():
    return partial(open_instrument("trace", "textbook", 2).measure, KERNELS["add"], "float64", 0)


def test_a_policy_sees_the_measurements_so_far_and_is_held_to_the_budget(measure):
    def double_the_last(state):
        return (2 * state.samples[-1].measured if state.samples else 16,)

    moves = list(play(replace(EPISODE, policy=double_the_last), measure))
    assert [move.action for move in moves] == [(16,), (32,), (64,), (128,), (256,), (512,), None]
    assert [move.features["points"] for move in moves] == list(range(7))


def test_the_reward_is_the_held_out_error_and_comes_last(measure):
    def dearer_when_held_out(size, role):
        return [
            replace(s, measured=s.measured * (4 if role == "held-out" else 1)) for s in measure(size, role)
        ]

    *steps, last = play(EPISODE, dearer_when_held_out)
    assert [step.reward for step in steps] == [0] * len(GRID)
    assert last.reward == pytest.approx(0.75)
    assert [sample.role for sample in last.samples] == ["held-out"]


@pytest.mark.parametrize("policy", POLICIES.values())
def test_each_policy_spends_the_same_budget_on_distinct_sizes(measure, policy):
    *steps, _ = play(replace(EPISODE, policy=policy), measure)
    assert len({step.action for step in steps}) == len(steps) == len(GRID)


def test_least_sure_goes_to_where_the_cost_jumps(measure):
    def jump_at_400(size, role):
        return [replace(s, measured=s.measured * (3 if size[0] > 400 else 1)) for s in measure(size, role)]

    sizes = [(n,) for n in range(16, 1616, 16)]
    episode = Episode(KERNELS["add"], "float64", tuple(sizes[::5]), (), tuple(sizes), least_sure)
    *steps, _ = play(episode, jump_at_400)
    picked = [step.action[0] for step in steps]
    assert sum(abs(n - 400) < 200 for n in picked) > sum(abs(n - 1200) < 200 for n in picked)


@pytest.mark.parametrize(
    ("action", "message"),
    [(None, "stopped before"), ((48,), "held out"), ((0,), "positive whole"), ((4, 4), "positive whole")],
)
def test_a_bad_action_ends_the_episode(measure, action, message):
    with pytest.raises(InputError, match=message):
        list(play(replace(EPISODE, policy=lambda state: action), measure))


def test_spread_keeps_both_ends():
    assert spread([(n,) for n in (9, 1, 5, 3, 7)], 3) == ((1,), (5,), (9,))
