"""What a researcher can say when asking for a plan. This module is light."""

from typing import Literal

from pydantic import Field

from surveys.spec.parts import Section
from surveys.spec.recruiting import Amount, Platform
from surveys.spec.stopping import MAX_LOOKS


class PlanRequest(Section):
    """Whatever is left out comes from the pilot, then from the study, then from a default."""

    kind: Literal["likert", "pairwise"] | None = None
    win_rate: float | None = Field(default=None, gt=0, lt=1)
    difference: float | None = Field(default=None, allow_inf_nan=False)
    ties: float | None = Field(default=None, ge=0, le=0.95)
    sd: float | None = Field(default=None, gt=0, le=1e6)
    agreement: float | None = Field(default=None, ge=0, le=0.95)
    taste: float | None = Field(default=None, ge=0, le=0.95)
    #: What to take from the pilot.
    criterion: str | None = None
    pair: tuple[str, str] | None = None

    prompts: int | None = Field(default=None, ge=2)
    judges: int | None = Field(default=None, ge=1)
    pages_per_rater: int | None = Field(default=None, ge=1, le=1_000_000)
    looks: int | None = Field(default=None, ge=1, le=MAX_LOOKS)
    systems: int | None = Field(default=None, ge=2, le=1000)
    alpha: float | None = Field(default=None, ge=0.0001, le=0.2)

    power: float = Field(default=0.8, ge=0.5, le=0.99)
    max_prompts: int | None = Field(default=None, ge=2)
    page_seconds: float | None = Field(default=None, gt=0, le=86_400)
    hourly_rate: Amount | None = None
    platform: Platform | None = None
    seed: int = Field(default=0, ge=0, lt=2**63)
