"""Real drivers, for tests that kill them."""

import signal
import subprocess
import sys
import time
from pathlib import Path

PROJECT = Path(__file__).parents[1]


def as_options(settings):
    return [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]


def start(*arguments, before=(), **options):
    return subprocess.Popen(
        [*before, sys.executable, "-m", "uqg_ray", *map(str, arguments)],
        cwd=PROJECT,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background shell job ignores it
        **options,
    )


def ended(driver):
    """Its status, and what it said."""
    try:
        said = driver.communicate(timeout=600)[1]
    finally:
        driver.kill()
    return driver.returncode, said


def wait_for(condition, driver=None):
    deadline = time.monotonic() + 300
    while not (value := condition()):
        assert time.monotonic() < deadline
        assert not driver or driver.poll() is None, driver.stderr.read()
        time.sleep(0.05)
    return value


def submit(cluster, job, *arguments):
    command = [sys.executable, "-m", "ray.scripts.scripts", "job", "submit", "--address", cluster.address]
    command += ["--working-dir", ".", "--runtime-env", "jobs/runtime-env.yaml", "--"]
    command += [sys.executable, "-m", f"jobs.{job}", *map(str, arguments)]
    to_stderr = ["sh", "-c", 'exec "$@" 1>&2', "sh"]
    return subprocess.Popen([*to_stderr, *command], cwd=PROJECT, stderr=subprocess.PIPE, text=True)
