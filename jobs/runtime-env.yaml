# For `ray job submit --working-dir . --runtime-env jobs/runtime-env.yaml`.
# The code travels with the job. Its dependencies come from the nodes' image: see cluster/Dockerfile.
excludes: [".git", ".venv", "docs", "runs", "tests"]
env_vars:
  PYTHONUNBUFFERED: "1"
  HF_HUB_DISABLE_TELEMETRY: "1"
