import pytest

from evalsuite.core.errors import InputError
from generation.language import load_pipeline


@pytest.fixture(scope="session")
def english():
    """The spaCy pipeline, which `make setup` fetches."""
    try:
        return load_pipeline()
    except InputError as error:
        pytest.skip(str(error))
