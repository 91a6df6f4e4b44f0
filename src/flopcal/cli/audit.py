"""`flopcal audit ADAPTER`: grade another counting library against measurements."""

import argparse
from dataclasses import asdict, astuple, fields

from flopcal.calibration.audit.adapter import SHIPPED, load_adapter
from flopcal.calibration.audit.grading import DEFAULT_TOLERANCE, Audit, Grade, audit
from flopcal.cli.options import add_names, fraction
from flopcal.cli.output import DONE, notice, print_json, print_table
from flopcal.harness.machine import this_machine
from flopcal.harness.select import BACKENDS
from flopcal.text import csv_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("adapter", metavar="ADAPTER", help=f"{', '.join(SHIPPED)}, or a .py file of your own")
    add_names(parser, "--ops", "only these kernels, families or wildcards, such as add,lapack,'arc*'")
    add_names(parser, "--dtypes", "(default: double precision, where a kernel has it)")
    parser.add_argument("--backend", choices=BACKENDS, default="auto")
    parser.add_argument(
        "--rel",
        type=fraction,
        default=DEFAULT_TOLERANCE,
        help="how far a count may be from the measurement and still agree (default: %(default)s)",
    )
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--json", action="store_true", help="print JSON")
    output.add_argument("--csv", action="store_true", help="print CSV")


def run(args: argparse.Namespace) -> int:
    outcome = audit(load_adapter(args.adapter), args.ops or (), args.dtypes or (), args.backend, args.rel)
    if args.json:
        print_json(_as_json(outcome))
    elif args.csv:
        notice(_setting(outcome))
        print(csv_text([field.name for field in fields(Grade)], map(astuple, outcome.grades)), end="")
    else:
        _print(outcome)
    return DONE


def _setting(outcome: Audit) -> str:
    machine = this_machine()
    return (
        f"{outcome.library}, against the {outcome.backend} back end under the {outcome.rule} rule, "
        f"on {machine.cpu} with NumPy {machine.numpy}"
    )


def _print(outcome: Audit) -> None:
    print(_setting(outcome), end="\n\n")
    rows = [
        (
            *(grade.kernel, grade.dtype, grade.size, grade.says, grade.measured),
            None if grade.constant is None else f"{grade.constant:.3f}",
            grade.verdict,
        )
        for grade in outcome.grades
    ]
    print_table(["kernel", "dtype", "size", "says", "measured", "constant", "verdict"], rows)
    if notes := [(grade.kernel, grade.dtype, grade.note) for grade in outcome.grades if grade.note]:
        print()
        print_table(["kernel", "dtype", "note"], notes)
    tally = ", ".join(f"{verdict}: {count}" for verdict, count in outcome.tally().items() if count)
    print(f"\n{tally}. A count agrees within {100 * outcome.tolerance:g}% of the measurement.")


def _as_json(outcome: Audit) -> dict[str, object]:
    return {
        "library": outcome.library,
        "machine": this_machine().to_json(),
        "backend": outcome.backend,
        "rule": outcome.rule.to_json(),
        "tolerance": outcome.tolerance,
        "tally": outcome.tally(),
        "grades": [asdict(grade) for grade in outcome.grades],
    }
