"""What one whole `calibrate --quick` must hold."""

from flopcal.calibration.result import load_result
from flopcal.harness.machine import this_machine
from flopcal.kernels.steps import STEPS


def test_it_writes_the_whole_folder(quick_result):
    names = {path.name for path in quick_result.glob("[!.]*")}
    assert names >= {
        "profile.json",
        "measurements.csv",
        "corrections.csv",
        "episodes.log",
        "figures",
        "tables",
        "report.html",
    }
    profile = load_result(quick_result).profile
    assert (profile.machine, profile.backend, profile.quick) == (this_machine(), "trace", True)


def test_no_kernel_or_step_fails(quick_result):
    result = load_result(quick_result)
    assert result.kernels.query("status == 'failed'")[["kernel", "reason"]].to_numpy().tolist() == []
    assert result.steps.query("status == 'done'")["step"].tolist() == list(STEPS)


def test_at_least_40_ops_have_a_constant_inside_its_interval_in_both_precisions(quick_result):
    constants = load_result(quick_result).corrections.dropna(subset="constant")
    assert constants.eval("low <= constant <= high").all()
    assert constants.groupby("dtype")["op"].nunique()[["float32", "float64"]].min() >= 40


def test_held_out_points_share_neither_size_nor_seed_with_the_fit(quick_result):
    rows = load_result(quick_result).measurements
    fitted, unseen = (rows[rows["role"] == role] for role in ("fit", "held-out"))
    assert len(unseen) > 100
    assert fitted.merge(unseen, on=["kernel", "dtype", "size"]).empty
    assert not set(fitted["seed"]) & set(unseen["seed"])
