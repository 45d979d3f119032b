"""The benchmark as a Ray job. It takes the options of `uqg bench`.

ray job submit --working-dir . --runtime-env jobs/runtime-env.yaml --entrypoint-num-gpus 1 -- \\
    python -m jobs.benchmark --json
"""

import sys

from uqg_ray.cli import program

if __name__ == "__main__":
    sys.exit(program(["bench", *sys.argv[1:]]))
