"""The whole flow as a Ray job. It takes the options of `uqg run`.

ray job submit --working-dir . -- python -m jobs.pipeline --recipe cluster --corpus URI --out URI
"""

import sys

from uqg_ray.cli import main

if __name__ == "__main__":
    sys.exit(main(["run", *sys.argv[1:]]))
