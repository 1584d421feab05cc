"""Simulated readers with hidden tastes, to try the whole loop before paying anyone."""

from collections.abc import Callable
from functools import cache
from random import Random

from django.contrib.auth.models import User

from evalsuite.packages import fixtures_folder
from generation.models import Campaign
from generation.narration.settings import EvolutionSettings, RoundSettings
from generation.narration.story import load_story
from generation.narration_loop.rounds import start_narration_rounds
from generation.narration_loop.studies import create_sample_study
from generation.rounds import advance_here
from surveys.models import Output, Study
from surveys.simulate import Crowd, fill
from surveys.studies import change_state, free_name

#: What the average reader gives for a flashback of middling depth, and for keeping the order,
#: the cast and the roles. Each reader's own weights scatter around these.
TASTES = {
    "coherence": (-0.3, 1.6, 0.7, 0.9),
    "novelty": (1.3, -0.3, -0.4, 0.9),
    "interestingness": (1.0, 0.7, 0.3, 0.9),
    "overall": (0.5, 1.0, 0.4, 0.9),
}
SCATTER = 0.5
FAVOURITE_DOF = 0.45


def readers(seed: int) -> Crowd:
    """A crowd whose tastes no surrogate is told. Another seed gives other people."""

    @cache
    def taste(reader: int, criterion: str) -> tuple[float, list[float]]:
        rng = Random(f"{seed}/{reader}/{criterion}")
        usual = TASTES.get(criterion, TASTES["overall"])
        return rng.gauss(FAVOURITE_DOF, 0.08), [rng.gauss(weight, SCATTER) for weight in usual]

    def opinion(reader: int, output: Output, criterion: str) -> float:
        favourite, weights = taste(reader, criterion)
        metrics = output.features
        flashback = 1 - ((metrics["DOF"] - favourite) / (1 - FAVOURITE_DOF)) ** 2
        liked = (flashback, metrics["CC"], metrics["CP"], metrics["CPR"])
        return sum(weight * (value - 0.6) for weight, value in zip(weights, liked, strict=True))

    return Crowd(seed=seed, careless=0, dropouts=0, noise=0.4, opinion=opinion)


def simulate_rounds(
    campaign: Campaign, *, seed: int = 0, on_progress: Callable[[int, int], None] | None = None
) -> None:
    """Run simulated rounds to their end in this process, with new readers for each."""
    for number in range(1, campaign.max_rounds + 1):
        if study := Study.objects.filter(round__campaign=campaign, round__number=number).first():
            change_state(study, Study.State.OPEN)
            fill(study, readers(seed * 1_000 + number), on_progress=on_progress)
            advance_here(campaign, on_progress=on_progress)
            change_state(study, Study.State.CLOSED)


def demo_round(*, owner: User | None = None) -> Campaign:
    """One round and its verification, small enough to need no compiled code."""
    story = load_story(fixtures_folder() / "stories" / "lighthouse.yaml")
    study = create_sample_study(
        story, name=free_name("lighthouse"), raters=12, owner=owner, mode=Study.Mode.SIMULATED
    )
    settings = RoundSettings(
        evolution=EvolutionSettings(population=24, generations=80), quadratic=True, explore=0
    )
    campaign = start_narration_rounds(study, settings, max_rounds=2, owner=owner)
    simulate_rounds(campaign)
    return campaign
