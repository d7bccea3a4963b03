import pytest

from tests.reporting.browser import CHROMIUM, chromium


@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        pytest.skip("there is no chromium on the PATH")
    with chromium() as browser:
        yield browser
