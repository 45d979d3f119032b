import functools
import os

import pytest

os.environ.update(HF_HUB_DISABLE_PROGRESS_BARS="1", TRANSFORMERS_VERBOSITY="error")
pytest_plugins = ["tests.toy_runs"]


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    """The folder of a tiny encoder of the given family."""
    from tests.toy_models import build_encoder

    return functools.cache(lambda family="bert": build_encoder(family, tmp_path_factory.mktemp(family)))


@pytest.fixture(scope="session")
def language_model(tmp_path_factory):
    from tests.toy_models import build_language_model

    return build_language_model(tmp_path_factory.mktemp("gpt2"), steps=400)


@pytest.fixture(scope="module")
def ray():
    """An embedded Ray, which the commands under test join."""
    from uqg_ray.distributed.session import ray_session

    with ray_session():
        yield
