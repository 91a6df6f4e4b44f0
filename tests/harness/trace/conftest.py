import platform

import pytest

from tests.harness.trace.support import HERE, build, load_programs, run_script

ARCHITECTURES = ("x86_64", "aarch64")

collect_ignore = [name for name in ARCHITECTURES if name != platform.machine()]
collect_ignore_glob = [] if platform.machine() in ARCHITECTURES else ["*"]


@pytest.fixture(scope="session")
def programs(tmp_path_factory):
    return load_programs(build(tmp_path_factory.mktemp("trace") / "programs.so", HERE / "programs.c", "-ldl"))


@pytest.fixture
def script(programs):
    """Runs a script that makes its own assertions, for what must not happen to the test process."""

    def run(source, **options):
        done = run_script(source, programs, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    return run
