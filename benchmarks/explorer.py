"""The shipped policies on equal budgets: the held-out error that each leaves, and the time that it takes."""

import time
from dataclasses import replace
from functools import partial
from statistics import fmean, median

from flopcal.calibration.explorer import DEFAULT_POLICY, POLICIES, play, spread
from flopcal.calibration.instrument import one_blas_thread, open_instrument
from flopcal.calibration.plan import Settings, make_plan
from flopcal.text import terminal_table

SEEDS = (0, 2)
BUDGETS = {"half the grid": 0.5, "the whole grid": 1.0}


def rewards(episodes, policy, share, instrument):
    for episode in episodes:
        grid = spread(episode.grid, round(share * len(episode.grid)))
        spare = tuple(size for size in episode.grid if size not in grid)
        limited = replace(episode, grid=grid, candidates=spare + episode.candidates, policy=policy)
        for seed in SEEDS:
            *_, last = play(limited, partial(instrument.measure, episode.kernel, episode.dtype, seed))
            yield last.reward


def main():
    plan = make_plan(Settings(ops=["blas", "lapack", "*fft"], dtypes=["float64"]))
    episodes = [episode for episode in plan.episodes if episode.candidates and episode.held_out]
    instrument = open_instrument("auto", "textbook", 2)
    rows, means = [], {}
    for budget, share in BUDGETS.items():
        for name, policy in POLICIES.items():
            start = time.process_time()
            errors = list(rewards(episodes, policy, share, instrument))
            seconds = time.process_time() - start
            means[name] = fmean(errors)
            figures = (f"{figure(errors):.3%}" for figure in (fmean, median, max))
            rows.append((budget, name, *figures, f"{seconds:.1f}"))
    print(f"Mean held-out error of an episode, over {len(episodes)} kernels and {len(SEEDS)} seeds")
    print(terminal_table(("budget", "policy", "mean", "median", "worst", "CPU s"), rows))
    print(f"Better on the whole grid's budget: {min(means, key=means.get)}. The default: {DEFAULT_POLICY}.")


if __name__ == "__main__":
    with one_blas_thread():
        main()
