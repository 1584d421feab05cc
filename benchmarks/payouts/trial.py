"""The trial itself: hire, pay through trouble, and compare what was owed with what was paid."""

import multiprocessing
import os
import signal
import time
from collections import Counter
from datetime import timedelta
from itertools import cycle, product
from random import Random
from urllib.parse import urlsplit

# First, because it sets Django up.
from benchmarks.payouts import worker  # isort: skip

from django.test import Client

from surveys import journey, simulate
from surveys.locking import study_lock
from surveys.material import NewOutput, NewPrompt
from surveys.payments import ledger, payouts
from surveys.payments.bonuses import grant_bonuses
from surveys.rater.exits import exit_for
from surveys.recruiters import publishing
from surveys.recruiters.arrivals import arrive
from surveys.recruiters.models import Recruitment
from surveys.recruiters.mturk.stand_in import MTurkStandIn
from surveys.recruiters.prolific.stand_in import ProlificStandIn
from surveys.recruiters.stand_in import Fault, StandIn
from surveys.recruiters.sync import sync
from surveys.spec import StudySpec
from surveys.studies import create_study

#: On each platform. Each is owed a reward and two or three bonuses, 500 payouts in all.
RATERS, BONUSES = 150, 350
FAULT_RATE = 0.15
MAX_ROUNDS = 100

Owed = Counter[tuple[str, str, int]]


class Trial:
    def __init__(self, name: str, platform: StandIn, seed: int, tally: Counter[str]) -> None:
        self.name, self.platform, self.tally = name, platform, tally
        self.rng = Random(f"{name}/{seed}")
        self.ahead = timedelta()
        self.owed: Owed = Counter()
        self.turn_ids: set[str] = set()
        self.recruitment = self._publish(f"{name}-{seed}")

    def _publish(self, name: str) -> Recruitment:
        spec = {"name": name, "kind": "likert", "criteria": ["quality"], "judges": RATERS}
        prompt = NewPrompt(key="p", text="A prompt", outputs=[NewOutput(system="a", text="A text")])
        study = create_study(spec=StudySpec.model_validate(spec), outputs=[prompt])
        terms = publishing.terms_for(study, {"platform": self.name, "minutes": 5, "budget": 5000})
        offer = publishing.quote(study, terms)
        recruitment = publishing.publish(offer, confirmed_cents=offer.budget_cents)
        sync(recruitment)
        return recruitment

    def run(self) -> None:
        self._hire()
        self.platform.chaos = self._chaos
        self.platform.lag_seconds = 600
        self._kill_workers("_carry_out")
        self._work_through()
        self._grant_bonuses()
        self._kill_workers("_pay", "_reconcile", "_pay", "_reconcile")
        self._work_through()
        self._ask_a_person()
        self._count()

    def _hire(self) -> None:
        study, crowd = self.recruitment.study, simulate.Crowd(careless=0, dropouts=0)
        outputs = study.outputs.in_bulk()
        while turn := self.platform.take_place(self.platform.new_worker()):
            rater = arrive(self.recruitment, turn.params)
            with study_lock(study.pk):
                simulate.SimulatedRater(0, crowd, lambda *_: 0.0, outputs).take_part(rater)
            visit = journey.look(journey.Ticket(study.key, rater.key))
            assert visit is not None
            self.platform.hand_in(turn, exit_for(visit), seconds=300)
            self.owed[turn.id, "reward", self.recruitment.reward_cents] += 1
            self.turn_ids.add(turn.id)

    def _grant_bonuses(self) -> None:
        """With few amounts, many a rater is owed two that the platform cannot tell apart."""
        earners = cycle(self.recruitment.submissions.order_by("pk"))
        for number, earner in zip(range(BONUSES), earners, strict=False):
            cents = self.rng.choice([25, 150, 199])
            grant_bonuses([earner], amount_cents=cents, reason=f"Bonus {number}")
            self.owed[earner.remote_id, "bonus", cents] += 1

    def _chaos(self, operation: str) -> Fault | None:
        if self.rng.random() >= FAULT_RATE:
            return None
        self.tally["faults"] += 1
        return self.rng.choice(list(Fault))

    def _kill_workers(self, *steps: str) -> None:
        deaths = [(step, moment) for step in steps for moment in range(worker.PAYING_STEPS[step])]
        self.rng.shuffle(deaths)
        for death in deaths:
            self._run_worker(death)

    def _work_through(self) -> None:
        for _ in range(MAX_ROUNDS):
            self._run_worker(None)
            if not self._under_way():
                return

    def _run_worker(self, death: tuple[str, int] | None) -> None:
        # Long enough for a dead worker's lease to run out.
        self.ahead += timedelta(minutes=6)
        worker.set_clock(self.ahead)
        self._repeat_webhooks()
        self.recruitment.nudge()
        forks = multiprocessing.get_context("forkserver")
        process = forks.Process(target=worker.work, args=(self.ahead, death))
        process.start()
        process.join()
        if process.exitcode not in (0, -signal.SIGKILL):
            raise RuntimeError(f"A worker failed by itself, with exit code {process.exitcode}.")
        self.tally["kills"] += process.exitcode != 0

    def _under_way(self) -> bool:
        lines = ledger.payments(self.recruitment)
        # A line that waits behind one like it, for which a person is needed, is not under way.
        stuck = ledger.needing_a_person(lines) if self.name == "prolific" else lines.none()
        moving = lines.filter(state__in=ledger.UNDER_WAY)
        moving = moving.exclude(submission__in=stuck.values("submission"))
        return moving.exists() or self.recruitment.submissions.exclude(state="approved").exists()

    def _repeat_webhooks(self) -> None:
        if isinstance(self.platform, ProlificStandIn):
            client = Client(SERVER_NAME="127.0.0.1")
            for sent in self.platform.deliveries():
                for _ in range(self.rng.randrange(4)):
                    path = urlsplit(sent.url).path
                    reply = client.post(path, sent.body, "application/json", headers=sent.headers)
                    self.tally["webhooks"] += reply.status_code == 204

    def _ask_a_person(self) -> None:
        """The person answers each question by sending again, which `resolve` checks first."""
        lines = ledger.payments(self.recruitment)
        known = lines.exclude(state="paid").count()
        self.tally["forgotten"] += max((self.owed - self._paid()).total() - known, 0)
        asked: set[int] = set()
        for _ in range(MAX_ROUNDS):
            if not (stuck := list(ledger.needing_a_person(lines))):
                break
            self.platform.chaos = lambda operation: None
            for payment in stuck:
                payouts.resolve(payment, "resend")
                asked.add(payment.pk)
            self.platform.chaos = self._chaos
            self._work_through()
        self.tally["needed_a_person"] += len(asked)

    def _paid(self) -> Owed:
        transfers = (t for t in self.platform.transfers if t.turn_id in self.turn_ids)
        return Counter((t.turn_id, t.kind, t.cents) for t in transfers)

    def _count(self) -> None:
        paid = self._paid()
        self.tally["payouts"] += self.owed.total()
        self.tally["paid_twice"] += (paid - self.owed).total()
        self.tally["unpaid"] += (self.owed - paid).total()
        left = sum(
            t.cents + t.fee_cents for t in self.platform.transfers if t.turn_id in self.turn_ids
        )
        self.tally["ledger_gap_cents"] += abs(ledger.spent_cents(self.recruitment) - left)
        # Out of the next trial's way.
        Recruitment.objects.filter(pk=self.recruitment.pk).update(due_at=None)
        self.platform.chaos, self.platform.lag_seconds = lambda operation: None, 0


def main(seeds: int) -> dict[str, float]:
    started = time.monotonic()
    keys = (
        "payouts paid_twice unpaid forgotten needed_a_person ledger_gap_cents kills faults webhooks"
    )
    tally = Counter(dict.fromkeys(keys.split(), 0))
    multiprocessing.set_forkserver_preload([worker.__name__])
    with MTurkStandIn() as mturk, ProlificStandIn() as prolific:
        os.environ["EVALSUITE_MTURK_ENDPOINT"] = mturk.endpoint
        os.environ["EVALSUITE_PROLIFIC_ENDPOINT"] = prolific.endpoint
        ahead = timedelta()
        for seed, (name, platform) in product(
            range(seeds), [("mturk", mturk), ("prolific", prolific)]
        ):
            trial = Trial(name, platform, seed, tally)
            trial.ahead = ahead
            trial.run()
            ahead = trial.ahead
    return {**tally, "seconds": round(time.monotonic() - started, 1)}
