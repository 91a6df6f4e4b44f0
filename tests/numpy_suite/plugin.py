"""The pytest plugin that runs each test inside a block, and writes down the outcomes."""

import json
import warnings
from pathlib import Path

import pytest

import flopcal
from flopcal.errors import IncompleteWarning

BLOCKS = {"count": flopcal.count, "trace": lambda: flopcal.measure(backend="trace")}

results = {"outcomes": {}, "flops": 0}


def pytest_addoption(parser):
    parser.addoption("--inside", choices=["native", *BLOCKS])
    parser.addoption("--outcomes", type=Path)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    mode = item.config.getoption("inside")
    if mode == "native":
        return (yield)
    block = BLOCKS[mode]().__enter__()
    try:
        return (yield)
    finally:
        with warnings.catch_warnings():  # NumPy's tests turn warnings into errors
            warnings.simplefilter("ignore", IncompleteWarning)
            block.__exit__(None, None, None)
        results["flops"] += block.flops


def pytest_runtest_logreport(report):
    if report.when == "call" or not report.passed:
        expected = "expectedly " if hasattr(report, "wasxfail") else ""
        results["outcomes"][report.nodeid] = expected + report.outcome


def pytest_sessionfinish(session):
    session.config.getoption("outcomes").write_text(json.dumps(results))
