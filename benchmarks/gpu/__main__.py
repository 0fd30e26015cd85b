"""python -m benchmarks.gpu CORPUS SETS"""

import sys

import cyclopts

from benchmarks.gpu.report import main

sys.exit(cyclopts.run(main))
