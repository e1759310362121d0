from pathlib import Path

import pytest
from hypothesis import settings

from sherwood.privacy.noise import SecretNoise, SeededNoise

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real data sets are not in ../shared/data")
    return folder


@pytest.fixture(params=["seeded", "secret"])
def source(request):
    return SeededNoise(0) if request.param == "seeded" else SecretNoise()
