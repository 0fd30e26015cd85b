"""python -m benchmarks.scaling CORPUS SETS"""

import sys

import cyclopts

from benchmarks.scaling.report import main

sys.exit(cyclopts.run(main))
