"""The choices that shape an evolution. Light to import, since forms and the API need them."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from evalsuite.core.errors import listing

Method = Literal["fused", "equal", "pooled", "shrunk", "best"]
EVERYONE = "all raters"


class EvolutionSettings(BaseModel):
    """The defaults are the paper's."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    population: int = Field(default=300, ge=2, le=5_000)
    generations: int = Field(default=5_000, ge=0, le=1_000_000)
    #: The chance for each pair of parents, and for each child.
    crossover: float = Field(default=0.8, ge=0, le=1)
    mutation: float = Field(default=0.2, ge=0, le=1)
    seed: int = Field(default=0, ge=0)
    #: Independent runs, with seeds counting up from `seed`.
    runs: int = Field(default=1, ge=1, le=100)
    #: The least distance from the original that a narration must keep.
    min_distance: float = Field(default=0, ge=0, le=1)
    #: End a run when its front has not changed for this many generations.
    patience: int | None = Field(default=None, ge=1)
    #: The criteria to pursue. By default, all but overall quality.
    objectives: tuple[str, ...] = ()


class Taste(BaseModel):
    """Whose taste to follow, and how to model it. The defaults are the paper's ensemble."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    raters: tuple[str, ...] = ()
    #: A group of like-minded raters, from 1 for the largest.
    group: int | None = Field(default=None, ge=1)
    method: Method = "fused"
    quadratic: bool = False
    #: Go on even with a surrogate that predicts no better than the mean.
    force: bool = False

    def __str__(self) -> str:
        if self.group:
            return f"like-minded group {self.group}"
        return listing(self.raters) if self.raters else EVERYONE


class RoundSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    evolution: EvolutionSettings = EvolutionSettings(runs=5)
    #: Later rounds show each rater narrations that are much alike, on which one rater's own
    #: regression is unstable. So held-out error chooses between the fusion and the other fits.
    method: Method = "best"
    quadratic: bool = False
    #: Narrations added to each round because the surrogate is least sure of them.
    explore: int = Field(default=2, ge=0, le=20)
    force: bool = False
