"""`python -m tests.harness.perf.simulation MACHINE ARGUMENTS` runs the command line on a simulated PMU."""

import sys
import tempfile
from pathlib import Path

from flopcal.cli.main import main
from tests.harness.perf.simulation import simulating
from tests.harness.perf.simulation.machines import MACHINES

with tempfile.TemporaryDirectory() as root, simulating(MACHINES[sys.argv[1]], Path(root)):
    status = main(sys.argv[2:])
sys.exit(status)
