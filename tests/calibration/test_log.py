import struct
import warnings
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flopcal.calibration.log import LogWriter, Spec, read_log
from flopcal.errors import FlopcalWarning, InputError

# Both were written by LLVM 19.1.7: one by its inliner, one through its Logger class.
INLINER = Path(__file__).parent / "data" / "llvm-inliner.log"
SCORED = Path(__file__).parent / "data" / "llvm-scored.log"


def test_reads_the_log_of_llvms_inliner():
    log = read_log(INLINER)
    assert (log.contexts, log.observations.tolist()) == ([""] * 4, [0, 1, 2, 3])
    assert (len(log.features), log.scores, log.cut_at) == (39, {}, None)
    table = log.table()
    assert table["unsimplified_common_instructions"].tolist() == [5, 10, 10, 10]  # 10 is a line feed
    assert table["cost_estimate"].tolist() == [-30, -35, -25, -35]
    assert table["callee_users"].tolist() == [2, 3, 2, 3]


def test_reads_scores_mixed_types_and_a_returning_context():
    log = read_log(SCORED)
    assert list(zip(log.contexts, log.observations, strict=True)) == [
        ("gemm", 0),
        ("gemm", 1),
        ("conv", 0),
        ("gemm", 2),
    ]
    assert log.features["shape"].tolist() == [[10, i, -1] for i in range(4)]
    assert log.features["tile"].tolist() == [[[i, 0.5], [-2, 4]] for i in range(4)]
    assert [array.dtype for array in log.features.values()] == [np.int64, np.float32, np.uint8, np.float64]
    assert log.table()["reward"].tolist() == [0, 0.25, 0.5, 0.75]
    assert log.table()["tile[1,0]"].tolist() == [-2] * 4


def test_writes_the_same_bytes_as_llvm(tmp_path):
    specs = [
        Spec("shape", "int64_t", (3,)),
        Spec("tile", "float", (2, 2)),
        Spec("flag", "uint8_t"),
        Spec("flops", "double"),
    ]
    with (tmp_path / "log").open("wb") as file:
        writer = LogWriter(file, specs, Spec("reward", "float"))
        for i, context in enumerate(["gemm", "gemm", "conv", "gemm"]):
            features = {"shape": (10, i, -1), "tile": (i, 0.5, -2, 4), "flag": 10, "flops": (i + 1) * 1e9}
            writer.record(context, features, i / 4)
        assert (tmp_path / "log").read_bytes() == SCORED.read_bytes()  # before the file is closed


def test_a_log_cut_at_any_byte_gives_its_whole_records_and_says_so(tmp_path):
    data = SCORED.read_bytes()
    scores = [b"}\n" + struct.pack("f", i / 4) + b"\n" for i in range(4)]
    record_ends = [data.index(score + b"{") + len(score) for score in scores[:3]] + [len(data)]
    clean_ends = {data.index(b"\n") + 1, *record_ends}
    clean_ends |= {data.index(b"\n", at) + 1 for at in range(len(data)) if data.startswith(b'{"context"', at)}
    for length in range(len(data) + 1):
        (tmp_path / "log").write_bytes(data[:length])
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            log = read_log(tmp_path / "log")
        assert len(log.table()) == sum(end <= length for end in record_ends)
        assert (log.cut_at is None) == (length in clean_ends) == (not caught)


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        (b'{"observation":1}', b'{"observation":7}', "expected observation 1 of context 'gemm'"),
        (b'{"outcome":2}', b'{"outcome":1}', "expected outcome 2"),
        (b'{"context":"conv"}', b'{"context":"conv"]', "not JSON"),
        (b'\n{"outcome":1}', b'x{"outcome":1}', "expected a line feed"),
        (b'{"context":"gemm"}\n', b"", "expected a context"),
        (b'{"features"', b'{"feathers"', "lacks 'features'"),
        (b'{"features"', b'\0"features"', "expected a JSON object"),
    ],
)
def test_a_damaged_log_names_the_byte(tmp_path, right, wrong, cause):
    data = SCORED.read_bytes()
    (tmp_path / "log").write_bytes(data.replace(right, wrong, 1))
    with pytest.raises(InputError, match=f"damaged at byte {data.index(right)}: .*{cause}"):
        read_log(tmp_path / "log")


@pytest.mark.parametrize(
    ("right", "wrong"),
    [(b"uint8_t", b"bool"), (b"[2,2]", b"[2,-2]"), (b"[2,2]", b"[999999,999999]"), (b'"flag"', b'"tile"')],
)
def test_a_header_that_cannot_be_right_is_refused(tmp_path, right, wrong):
    (tmp_path / "log").write_bytes(SCORED.read_bytes().replace(right, wrong))
    with pytest.raises(InputError, match="damaged at byte 0"):
        read_log(tmp_path / "log")


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(at=st.integers(0, 698), byte=st.integers(0, 255))
def test_any_changed_byte_gives_a_log_or_an_error_of_ours(tmp_path_factory, at, byte):
    data = bytearray(SCORED.read_bytes())
    data[at] = byte
    path = tmp_path_factory.getbasetemp() / "changed.log"
    path.write_bytes(data)
    try:
        with warnings.catch_warnings(action="ignore", category=FlopcalWarning):
            log = read_log(path)
    except InputError:
        return
    assert len(log.table()) == 4 or log.cut_at is not None
