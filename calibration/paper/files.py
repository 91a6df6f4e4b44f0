"""Writes what was drawn, replacing earlier files of ours and no others."""

import os
import re
import secrets
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from flopcal.calibration.folder import adopt
from flopcal.errors import InputError


def write_files(out: Path, files: Mapping[str, bytes], earlier: re.Pattern[str]) -> list[Path]:
    """Write the files, named relative to `out`, and remove any others that match `earlier`.

    No file is replaced until all of the new ones are on disk.
    """
    token = secrets.token_hex(4)
    drafts = {out / name: (out / name).with_name(f".{token}-{Path(name).name}") for name in files}
    try:
        for (path, draft), content in zip(drafts.items(), files.values(), strict=True):
            if path.is_dir():
                raise InputError(f"cannot write {path}: it is a folder")
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(content)
        for path, draft in drafts.items():
            draft.replace(path)
        for path in [path for folder in {path.parent for path in drafts} for path in folder.iterdir()]:
            if path not in drafts and earlier.fullmatch(os.path.relpath(path, out)):
                path.unlink(missing_ok=True)
        adopt(out, list(files))
    except OSError as error:
        raise InputError(f"cannot write into {out}: {error.strerror}") from error
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()
    return list(drafts)
