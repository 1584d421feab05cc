"""A stand-in for Prolific on loopback, which httpx talks to as it would to Prolific."""

from surveys.recruiters.prolific.stand_in.server import ProlificStandIn

__all__ = ["ProlificStandIn"]
