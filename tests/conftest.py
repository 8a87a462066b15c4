import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real recordings: cwru/, uestc/, hit/ and formats/."""
    if not os.environ.get("BDX_TEST_DATA"):
        pytest.skip("BDX_TEST_DATA does not name a folder of real recordings")
    return Path(os.environ["BDX_TEST_DATA"])
