"""A sweep as a Ray job. It takes the options of `uqg sweep`.

ray job submit --working-dir . --runtime-env jobs/runtime-env.yaml -- \\
    python -m jobs.sweep table-3 --recipe cluster --corpus URI --out URI
"""

import sys

from uqg_ray.cli import program

if __name__ == "__main__":
    sys.exit(program(["sweep", *sys.argv[1:]]))
