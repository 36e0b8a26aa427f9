"""`python -m phenoray`, for where the package is on the path but not installed."""

import sys

from phenoray.cli import main

sys.exit(main())
