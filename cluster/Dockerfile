# From the project's root: docker build -f cluster/Dockerfile -t uqg-ray:0.1.0 .
# torch's wheel brings its own CUDA libraries, so nodes need only NVIDIA's driver and container toolkit.
FROM python:3.11-slim-bookworm

# KubeRay's probes call wget. Triton, which DeepSpeed loads beside a GPU, needs a C compiler.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends gcc libc6-dev wget \
    && rm -rf /var/lib/apt/lists/*
RUN useradd --create-home --uid 1000 ray

WORKDIR /opt/uqg-ray
COPY pyproject.toml constraints.txt README.md ./
COPY uqg_ray uqg_ray
RUN pip install --no-cache-dir --constraint constraints.txt '.[cluster,documents,spacy]'
COPY jobs jobs

USER 1000
ENV RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=disabled HF_HUB_DISABLE_TELEMETRY=1
# A Ray head that finds this file doesn't ask cloud metadata services where it runs.
RUN echo '{}' > /home/ray/ray_bootstrap_config.yaml
