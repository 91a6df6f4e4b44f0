"""`flopcal report DIR`: figures, tables and report.html from stored data, on any machine."""

import argparse

from flopcal.calibration.paper import write_report
from flopcal.calibration.paper.drawing import FORMATS
from flopcal.calibration.paper.style import DEFAULT_WIDTH, VENUES
from flopcal.cli.output import DONE, print_json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="a result folder of `flopcal calibrate`")
    parser.add_argument("--out", metavar="DIR", help="write here instead of into the result folder")
    add_figure_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print the names of the files as JSON")


def add_figure_arguments(parser: argparse.ArgumentParser) -> None:
    """The options that `flopcal diff` shares."""
    parser.add_argument("--ops", type=names, default=[], help="ops or kernels to show, such as 'matmul,log*'")
    parser.add_argument("--dtypes", type=names, default=[], help="dtypes to show, such as float32,complex64")
    parser.add_argument(
        "--width",
        default=DEFAULT_WIDTH,
        help=f"a length (4.2in, 89mm, 241pt) or one of {', '.join(VENUES)} (default: %(default)s)",
    )
    parser.add_argument("--formats", type=names, default=FORMATS, help=f"default: {','.join(FORMATS)}")


def names(text: str) -> list[str]:
    """A list with commas."""
    if found := [name.strip() for name in text.split(",") if name.strip()]:
        return found
    raise argparse.ArgumentTypeError("give one or more names, with commas between them")


def run(args: argparse.Namespace) -> int:
    files = write_report(
        args.folder, out=args.out, ops=args.ops, dtypes=args.dtypes, width=args.width, formats=args.formats
    )
    if args.json:
        print_json({"files": list(map(str, files))})
    else:
        print(*files, sep="\n")
    return DONE
