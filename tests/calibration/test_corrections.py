import pytest

from flopcal.calibration.corrections import corrections

KERNELS = [{"kernel": "k", "family": "blas"}]


def row(size, analytic, measured, **more):
    usual = {"kernel": "k", "op": "k", "variant": "", "dtype": "float64", "role": "fit", "traced": None}
    return (
        usual
        | {"kernel_dtype": "float64"}
        | {"size": str(size), "elements": 10, "analytic": analytic, "measured": measured}
        | more
    )


def test_a_constant_comes_with_the_sizes_that_it_holds_for():
    # 2n³ + n² against 2n³ is 1 + 1/2n, which is within 5% of its level at n = 128 from n = 16 up.
    (found,) = corrections(
        [row(n, 2 * n**3, 2 * n**3 + n**2) for n in (256, 1, 2, 4, 8, 16, 32, 64, 128)], KERNELS
    )
    assert (found["size_from"], found["size_to"], found["points"]) == ("16", "256", 5)
    assert (found["low"], found["constant"], found["high"]) == (1 + 1 / 512, 1 + 1 / 128, 1 + 1 / 32)
    assert (found["analytic"], found["measured"]) == (2 * 256**3, 2 * 256**3 + 256**2)


def test_a_large_thin_call_does_not_set_the_constant_of_square_ones():
    square = [row(f"{n}x{n}", n * n, n * n) for n in (20, 30, 40, 50)]
    (found,) = corrections([*square, row("1x9000", 9000, 27000)], KERNELS)
    assert (found["low"], found["high"], found["least_dimension"]) == (1, 1, 20)


def test_every_call_inside_the_stated_range_is_inside_the_interval():
    rows = [row("9x9", 100, 100), row("9x20", 200, 200), row("9x30", 300, 300), row("8x10", 80, 80)]
    (found,) = corrections([*rows, row("8x99", 800, 810), row("2x2", 4, 40)], KERNELS)
    assert (found["points"], found["analytic_from"], found["high"]) == (5, 80, 810 / 800)


def test_studies_programs_and_held_out_calls_leave_the_constant_alone():
    others = [row(99, 99, 500, kernel="k/other"), row(99, 99, 500, role="program")]
    unseen = [row(99, 99, 200, role="held-out", predicted=predicted) for predicted in (202, 196, None)]
    (found,) = corrections([row(8, 8, 16), *others, *unseen], KERNELS)
    assert (found["constant"], found["points"]) == (2, 1)
    assert (found["held_out_points"], found["held_out_median"], found["held_out_worst"]) == (3, 0.02, 1)


def test_an_op_priced_at_zero_has_a_cost_per_element_and_no_constant():
    (found,) = corrections([row(10, 0, 30, lanes_mul=30, lanes_compare=10)], KERNELS)
    assert (found.get("constant"), found["per_element"]) == (None, 3)
    assert (found["share_mul"], found["share_compare"], found["share_add"]) == (0.75, 0.25, 0)


def test_agreement_shows_errors_that_cancel_in_the_sum():
    (found,) = corrections([row(1, 100, 110, traced=100), row(2, 100, 90, traced=100)], KERNELS)
    assert (found["agreement"], found["agreement_worst"]) == (1, pytest.approx(0.1))
