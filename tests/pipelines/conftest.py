import pytest

from tests.support.fakes import BagOfWords


@pytest.fixture(scope="package", autouse=True)
def _no_encoder_weights():
    """Builds here embed with a bag of words. tests/system has one with the real encoders."""
    with BagOfWords().in_use():
        yield
