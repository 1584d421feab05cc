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


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """`tiny("bart")` is the folder of an untrained bart, t5, gpt2, llama or roberta."""
    from functools import cache

    pytest.importorskip("transformers")
    import torch

    from tests.generation.toys import save_model

    torch.set_num_threads(1)
    return cache(lambda kind: save_model(kind, tmp_path_factory.mktemp(kind)))


@pytest.fixture(scope="session")
def toy_system(tiny, tmp_path_factory):
    """A story system trained on the toy world through every stage. Do not change it."""
    from generation.stories import stages
    from generation.stories.folder import TASKS, StoryFolder
    from generation.stories.settings import Sampling, Training
    from tests.generation.toys import write_data

    folder = StoryFolder(tmp_path_factory.mktemp("toy"))
    write_data(folder)
    for task in TASKS:
        training = Training(epochs=3 if task == "direct" else 5, batch_size=8, learning_rate=1e-2)
        stages.train_writer(folder, task, tiny("bart"), training)
    stages.train_rescorers(folder, "causal", tiny("gpt2"), Training(), frozen=True)
    stages.tune_weights(folder, sampling=Sampling(top_k=5, max_tokens=50))
    return folder


@pytest.fixture
def endpoint():
    """A chat completions server on this machine, which records what it is sent."""
    from benchmarks._chat import ChatServer

    with ChatServer() as server:
        yield server
