"""`flopcal scan`: the library calls in a source tree, and which of them have formulas."""

import argparse
import json
from pathlib import Path

from flopcal.cli.output import DONE, notice
from flopcal.counting.coverage import coverage
from flopcal.counting.scan import Scan, Site, Usage, scan
from flopcal.errors import InputError
from flopcal.text import csv_text, terminal_table

JSON_VERSION = 1
_FORMULA = {"counted": "yes", "unmodelled": "no", "free": "not needed"}
_SITE_COLUMNS = (*Site._fields, "formula")
_USAGE_COLUMNS = (*Usage._fields, "formula")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="folders or files")
    parser.add_argument(
        "--exclude",
        action="append",
        default=[],
        metavar="GLOB",
        help="names or paths to leave out; may be repeated",
    )
    form = parser.add_mutually_exclusive_group()
    form.add_argument(
        "--csv", action="store_true", help="CSV, by default of how often each function is called"
    )
    form.add_argument(
        "--json", action="store_true", help="JSON, with the sites, the functions and what was left out"
    )
    parser.add_argument("--by", choices=("function", "site"), help="show only these rows")
    parser.add_argument("--out", type=Path, metavar="FILE", help="write here; .json and .csv set the form")


def run(args: argparse.Namespace) -> int:
    suffix = args.out.suffix.lower() if args.out else ""
    if suffix == ".py":
        raise InputError(f"--out {args.out} would overwrite a program")
    result = scan(args.paths, args.exclude)
    if args.json or (suffix == ".json" and not args.csv):
        text = _as_json(result)
    elif args.csv or suffix == ".csv":
        text = _as_csv(result, args.by)
    else:
        text = _as_text(result, args.by)
    _write(text, args.out)
    _summarise(result)
    return DONE


def _with_formula(rows: list[Site] | list[Usage]) -> list[tuple[object, ...]]:
    formulas = {function: _FORMULA[coverage(function)] for function in {row.function for row in rows}}
    return [(*row, formulas[row.function]) for row in rows]


def _as_json(result: Scan) -> str:
    data = {
        "version": JSON_VERSION,
        "scanned": result.scanned,
        "functions": [dict(zip(_USAGE_COLUMNS, row, strict=True)) for row in _with_formula(result.usage())],
        "sites": [dict(zip(_SITE_COLUMNS, row, strict=True)) for row in _with_formula(result.sites)],
        "skipped": [omission._asdict() for omission in result.skipped],
        "failed": [omission._asdict() for omission in result.failed],
    }
    return json.dumps(data, indent=2) + "\n"


def _as_csv(result: Scan, by: str | None) -> str:
    if by == "site":
        return csv_text(_SITE_COLUMNS, _with_formula(result.sites))
    return csv_text(_USAGE_COLUMNS, _with_formula(result.usage()))


def _as_text(result: Scan, by: str | None) -> str:
    parts = []
    if result.sites and by != "function":
        parts.append(
            "".join(f"{_printable(file)}:{line}: {function}\n" for file, line, function in result.sites)
        )
    if result.sites and by != "site":
        parts.append(terminal_table(_USAGE_COLUMNS, _with_formula(result.usage())) + "\n")
    return "\n".join(parts)


def _printable(text: str) -> str:
    return text if text.isprintable() else repr(text)[1:-1]


def _write(text: str, file: Path | None) -> None:
    data = text.encode(errors="backslashreplace")  # a file's name need not be valid UTF-8
    if file is None:
        print(data.decode(), end="")
        return
    try:
        file.write_bytes(data)
    except OSError as error:
        raise InputError(f"cannot write {file}: {error.strerror}") from None


def _summarise(result: Scan) -> None:
    for path, reason in result.skipped:
        notice(_printable(f"skipped {path}: {reason}"))
    for path, reason in result.failed:
        notice(_printable(f"could not scan {path}: {reason}"))
    lacking = sum(usage.sites for usage in result.usage() if coverage(usage.function) == "unmodelled")
    notice(
        f"Files scanned: {result.scanned:,}; failed: {len(result.failed):,}. "
        f"Call sites: {len(result.sites):,}; without a formula: {lacking:,}."
    )
