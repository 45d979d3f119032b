"""Generation as a Ray job. It takes the options of `uqg generate`.

ray job submit --working-dir . --runtime-env jobs/runtime-env.yaml -- \\
    python -m jobs.generate --model URI --corpus URI --out URI
"""

import sys

from uqg_ray.cli import program

if __name__ == "__main__":
    sys.exit(program(["generate", *sys.argv[1:]]))
