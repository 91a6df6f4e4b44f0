"""List the NumPy, SciPy and scikit-learn call sites of a source tree, without running any of it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from flopcal.counting.scan import files, libraries
from flopcal.counting.scan.files import Omission
from flopcal.counting.scan.project import Project
from flopcal.counting.scan.walker import Call, Walker
from flopcal.errors import InputError


class Site(NamedTuple):
    file: str
    line: int
    function: str  # its dotted name, whatever the file calls it


class Usage(NamedTuple):
    function: str
    sites: int
    files: int


@dataclass(frozen=True)
class Scan:
    sites: list[Site]  # by file and line
    scanned: int  # files
    skipped: list[Omission]  # environments and links to folders
    failed: list[Omission]  # could not be read or parsed

    def usage(self) -> list[Usage]:
        """The commonest function first."""
        places = defaultdict(list)
        for site in self.sites:
            places[site.function].append(site.file)
        usages = (Usage(function, len(paths), len(set(paths))) for function, paths in places.items())
        return sorted(usages, key=lambda usage: (-usage.sites, usage.function))


def scan(roots: Sequence[Path], exclude: Sequence[str] = ()) -> Scan:
    """Scan files and folders. `exclude` holds glob patterns for names, or for paths below a root."""
    found = files.find(roots, exclude)
    project = Project(found.files)
    failed = list(found.failed)
    calls: dict[Path, list[Call]] = {}
    for path in found.files:
        try:
            calls[path] = Walker(project, path).calls(files.parse(path))
        except InputError as error:
            failed.append(Omission(str(path), str(error)))
    sites = [
        Site(str(path), call.line, function)
        for path, in_file in calls.items()
        for call in sorted(in_file, key=lambda call: (call.line, call.end))
        for function in _functions(project, call)
    ]
    return Scan(sites, len(calls), found.skipped, sorted(failed))


def _functions(project: Project, call: Call) -> list[str]:
    targets = (target for ref in call.callee for target in project.resolve(ref))
    return sorted(
        {libraries.dotted(ref) for ref in targets if ref[0] in libraries.LIBRARIES and len(ref) > 1}
    )
