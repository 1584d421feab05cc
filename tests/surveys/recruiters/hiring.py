"""Stand-in platforms with studies published on them, and the people who work there."""

import socket

import pytest

from surveys.rater.exits import exit_for
from surveys.recruiters import calls, publishing
from surveys.recruiters.arrivals import arrive
from surveys.recruiters.mturk.stand_in import MTurkStandIn
from surveys.recruiters.prolific.stand_in import ProlificStandIn
from surveys.recruiters.sync import sync
from tests.factories import Person, make_study

STAND_INS = {"mturk": MTurkStandIn, "prolific": ProlificStandIn}
#: What each stand-in calls the operations that both have.
OPERATIONS = {
    "create": ("CreateHIT", "create_study"),
    "grow": ("CreateAdditionalAssignmentsForHIT", "change_study"),
    "move": ("UpdateExpirationForHIT", "move_study"),
    "list": ("ListAssignmentsForHIT", "list_submissions"),
    "approve": ("ApproveAssignment", "move_submission"),
    "bonus": ("SendBonus", "pay_bonus"),
}
LONG_MESSAGE = "You failed two of the attention checks, which asked about the prompt. " * 2


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch):
    """No test can reach a real platform or account, whatever the shell holds."""
    resolve = socket.getaddrinfo

    def loopback_only(host, *args, **options):
        assert host in ("127.0.0.1", "localhost", "::1"), f"a test tried to reach {host}"
        return resolve(host, *args, **options)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    monkeypatch.setattr(calls, "FIRST_PAUSE_SECONDS", 0)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    for name in (
        *("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_PROFILE"),
        *("PROLIFIC_API_TOKEN", "PROLIFIC_PROJECT_ID"),
        *("EVALSUITE_MTURK_ENDPOINT", "EVALSUITE_PROLIFIC_ENDPOINT"),
    ):
        monkeypatch.delenv(name, raising=False)


class Market:
    """A stand-in that the environment names as the platform."""

    def __init__(self, name, platform):
        self.name, self.platform = name, platform

    def publish(self, study=None, *, syncs=True, spec=None, **terms):
        """By default, two raters of two pages each at $2 for ten minutes."""
        defaults = {"prompts": 2, "judges": 2, "checks": True, "state": "draft"}
        self.study = study or make_study(**defaults | (spec or {}))
        changes = {"platform": self.name, "minutes": 10} | terms
        offer = publishing.quote(self.study, publishing.terms_for(self.study, changes))
        self.recruitment = publishing.publish(offer, confirmed_cents=offer.budget_cents)
        if syncs:
            assert self.sync() == []
        return self.recruitment

    def sync(self):
        assert sync(self.recruitment)
        return self.recruitment.problems

    def operation(self, name):
        return OPERATIONS[name][self.name == "prolific"]

    def fail_next(self, name, *faults):
        self.platform.fail_next(self.operation(name), *faults)

    def worker(self, worker_id=None, **options):
        turn = self.platform.take_place(worker_id or self.platform.new_worker())
        assert turn, "no place is open"
        return Worker(self, turn, **options)

    @property
    def vacant(self):
        if self.name == "mturk":
            return sum(hit.available for hit in self.platform.hits.values())
        return sum(study.vacant for study in self.platform.studies.values())

    def paid(self, kind):
        return [transfer.cents for transfer in self.platform.transfers if transfer.kind == kind]


class Worker(Person):
    """Someone who has taken a place on the platform, and followed its link."""

    def __init__(self, market, turn, *, start=True, **edits):
        self.market, self.turn = market, turn
        rater = arrive(market.recruitment, turn.params | edits)
        super().__init__(market.study, rater=rater, start=start)

    def hand_in(self, seconds=600):
        self.market.platform.hand_in(self.turn, exit_for(self.visit), seconds=seconds)
        return self

    def finish(self, seconds=600, **how):
        return self.rate_all(**how).hand_in(seconds)

    def give_back(self):
        self.market.platform.give_back(self.turn)

    @property
    def submission(self):
        return self.market.recruitment.submissions.get(rater=self.rater)


def _market(name, monkeypatch):
    with STAND_INS[name]() as platform:
        monkeypatch.setenv(f"EVALSUITE_{name.upper()}_ENDPOINT", platform.endpoint)
        for variable in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "PROLIFIC_API_TOKEN"):
            monkeypatch.setenv(variable, calls.STAND_IN_CREDENTIAL)
        monkeypatch.setenv("PROLIFIC_PROJECT_ID", "project")
        yield Market(name, platform)


@pytest.fixture(params=STAND_INS)
def market(request, db, only_loopback, monkeypatch):
    yield from _market(request.param, monkeypatch)


@pytest.fixture
def mturk(db, only_loopback, monkeypatch):
    yield from _market("mturk", monkeypatch)


@pytest.fixture
def prolific(db, only_loopback, monkeypatch):
    yield from _market("prolific", monkeypatch)
