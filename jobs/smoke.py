"""Proving a new cluster as a Ray job. It takes the options of `uqg smoke`.

ray job submit --working-dir . --runtime-env jobs/runtime-env.yaml -- \\
    python -m jobs.smoke --recipe cluster --out URI
"""

import sys

from uqg_ray.cli import program

if __name__ == "__main__":
    sys.exit(program(["smoke", *sys.argv[1:]]))
