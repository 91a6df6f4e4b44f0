"""`python -m flopcal`."""

import sys

from flopcal.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
