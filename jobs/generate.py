"""Generation as a Ray job. It takes the options of `uqg generate`.

ray job submit --working-dir . -- python -m jobs.generate --model URI --corpus URI --out URI
"""

import sys

from uqg_ray.cli import main

if __name__ == "__main__":
    sys.exit(main(["generate", *sys.argv[1:]]))
