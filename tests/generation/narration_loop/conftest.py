import pytest

from evalsuite.packages import fixtures_folder
from generation.narration import kernels
from generation.narration.story import load_story


@pytest.fixture(scope="session")
def story():
    return load_story(fixtures_folder() / "stories" / "lighthouse.yaml")


@pytest.fixture(autouse=True)
def always_compiled(monkeypatch):
    monkeypatch.setattr(kernels, "WORTH_COMPILING", 0)
