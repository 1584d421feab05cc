"""A stand-in for MTurk on loopback, which boto3 talks to as it would to Amazon."""

from surveys.recruiters.mturk.stand_in.server import MTurkStandIn

__all__ = ["MTurkStandIn"]
