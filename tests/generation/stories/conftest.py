import pytest


@pytest.fixture(scope="session")
def writer(tiny):
    """An untrained plot model, whose flat distribution gives rescorers plenty to choose from."""
    from generation.stories.writer import Writer

    return Writer.load(tiny("bart"))


@pytest.fixture(scope="session")
def classifier(tiny, writer):
    """`classifier(kind)` has random heads on a tiny gpt2, llama or roberta."""
    import torch

    from generation.stories.rescorers.learning import new_classifier

    def make(kind, *, seed=0, vocabulary=writer.vocabulary):
        made = new_classifier(tiny(kind), vocabulary, causal=kind != "roberta")
        torch.manual_seed(seed)
        torch.nn.init.normal_(made.heads.weight, std=0.1)
        return made

    return make
