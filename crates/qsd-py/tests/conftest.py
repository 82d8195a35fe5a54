from pathlib import Path

import pytest


@pytest.fixture
def configs():
    return Path(__file__).parents[3] / "configs"
