import os

import pytest
from hypothesis import HealthCheck, settings

from tests.mock_hub import MockHub

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("TOKVIZ_TEST_EXAMPLES", "120")),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """A Hub on loopback, with an empty download cache."""
    from huggingface_hub import constants

    with MockHub() as mock:
        template = mock.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", mock.url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub-cache"))
        monkeypatch.setattr("huggingface_hub.hf_api.api.endpoint", mock.url)
        monkeypatch.delenv("HF_TOKEN", raising=False)
        yield mock
