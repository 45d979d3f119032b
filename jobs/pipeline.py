"""The whole flow as a Ray job. It takes the options of `uqg run`.

ray job submit --working-dir . --runtime-env jobs/runtime-env.yaml -- \\
    python -m jobs.pipeline --recipe cluster --corpus URI --out URI
"""

import sys

from uqg_ray.cli import program

if __name__ == "__main__":
    sys.exit(program(["run", *sys.argv[1:]]))
