"""A simulated crowd, which goes through the same steps as people do, in a study of its own."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from random import Random

from evalsuite.core.errors import InputError
from surveys import answers, journey, quota, signals
from surveys.exclusions import exclude_rater
from surveys.journey import Stage, Ticket, Visit
from surveys.locking import short_transaction, study_lock
from surveys.models import Exclusion, Output, Rater, Slot, Study
from surveys.raters import admit
from surveys.spec import Criterion, Question, StudySpec
from surveys.status import progress
from surveys.studies import rehearse

#: What a rater, known by a number, thinks of an output on a criterion: about -2 to 2.
Opinion = Callable[[int, Output, str], float]

TIE_WIDTH = 0.3
# Failed checks can keep a study from filling, but not for this many raters on end.
MAX_IDLE_RATERS = 200


@dataclass(frozen=True)
class Crowd:
    seed: int = 0
    #: The shares of raters who answer at random, and who leave half way.
    careless: float = 0.15
    dropouts: float = 0.1
    #: The standard deviation of one reading around the rater's opinion.
    noise: float = 0.6
    #: By default, systems are spread evenly in a seeded order and tastes differ a little.
    opinion: Opinion | None = None


def planted_quality(study: Study, *, seed: int) -> dict[str, float]:
    """The truth behind the default opinion, best system first."""
    systems = sorted(study.outputs.values_list("system", flat=True).distinct())
    Random(seed).shuffle(systems)
    step = 1.5 / max(len(systems) - 1, 1)
    return {system: 0.75 - rank * step for rank, system in enumerate(systems)}


def planted_opinion(quality: Mapping[str, float], *, seed: int = 0, taste: float = 0.15) -> Opinion:
    """A system's quality, plus each output's luck and each rater's taste for the system."""

    @cache
    def luck(text: str, criterion: str) -> float:
        return Random(f"{seed}/{text}/{criterion}").gauss(0, 0.35)

    @lru_cache(maxsize=len(quality))
    def liking(rater: int, system: str) -> float:
        return Random(f"{seed}/{rater}/{system}").gauss(0, taste)

    def opinion(rater: int, output: Output, criterion: str) -> float:
        return quality[output.system] + luck(output.text, criterion) + liking(rater, output.system)

    return opinion


def simulate(
    study: Study,
    crowd: Crowd | None = None,
    *,
    on_progress: Callable[[int, int], None] | None = None,
) -> Study:
    """Fill a separate copy of the study, and return it."""
    copy = rehearse(study, mode=Study.Mode.SIMULATED)
    fill(copy, crowd or Crowd(), on_progress=on_progress)
    return copy


def fill(
    study: Study,
    crowd: Crowd,
    *,
    on_progress: Callable[[int, int], None] | None = None,
) -> None:
    """Send simulated raters to an open simulated study, one by one, until no slot is open."""
    if not study.simulated or study.state != Study.State.OPEN:
        raise InputError(f"Simulated raters need an open simulated study; {study.name!r} is not.")
    opinion = crowd.opinion or planted_opinion(
        planted_quality(study, seed=crowd.seed), seed=crowd.seed
    )
    outputs = study.outputs.in_bulk()
    number, idle, start = study.raters.count(), 0, progress(study)
    done = start.valid
    while idle < MAX_IDLE_RATERS and study.slots.filter(state=Slot.State.OPEN).exists():
        number += 1
        # One commit for each rater: a simulation has no acknowledged answer to lose.
        with short_transaction():
            rater = admit(study, source="simulated")
            SimulatedRater(number, crowd, opinion, outputs).take_part(rater)
        gained = rater.judgments.valid().count()
        done, idle = done + gained, 0 if gained else idle + 1
        signals.simulated_rater_left.send(Study, study=study)
        if on_progress:
            on_progress(min(done, start.slots), start.slots)


class SimulatedRater:
    def __init__(
        self, number: int, crowd: Crowd, opinion: Opinion, outputs: Mapping[int, Output]
    ) -> None:
        self.number, self.crowd, self.opinion, self.outputs = number, crowd, opinion, outputs
        self.rng = Random(f"{crowd.seed}/rater/{number}")
        self.careless = self.rng.random() < crowd.careless
        self.leaves = self.rng.random() < crowd.dropouts
        self.leniency = self.rng.gauss(0, 0.25)

    def take_part(self, rater: Rater) -> None:
        ticket = Ticket(rater.study.key, rater.key)
        visit = journey.look(ticket)
        while visit and visit.seat.stage not in journey.ENDINGS and not visit.seat.barred:
            seat = visit.seat
            if seat.item_id and self.leaves and seat.pages_done >= visit.plan.pages // 2:
                return self._leave(rater, visit)
            if seat.stage == Stage.RATING and not seat.item_id:
                return None
            visit = journey.respond(ticket, {"step": str(seat.step), **self._form(visit)})
        return None

    def _leave(self, rater: Rater, visit: Visit) -> None:
        """Do at once what the clock would do when the lease ran out."""
        if visit.seat.place is not None:
            exclude_rater(rater, reason=Exclusion.Reason.DROPPED)
        with study_lock(rater.study_id):
            quota.release(Slot.objects.filter(pk=visit.seat.slot_id or 0))

    def _form(self, visit: Visit) -> dict[str, str]:
        seat, spec = visit.seat, visit.plan.spec
        if seat.stage == Stage.PRACTICE:
            return self._rate(spec, lambda _: [0.0] * len(spec.practice[seat.turn].outputs))
        if seat.stage in (Stage.COMPREHENSION, Stage.QUESTIONNAIRE):
            asked = spec.comprehension if seat.stage == Stage.COMPREHENSION else spec.questionnaire
            return {answers.question_field(k): self._reply(q) for k, q in enumerate(asked)}
        if not seat.item_id:
            return {}
        form = self._rate(spec, lambda name: [self._read(pk, name) for pk in seat.shown])
        if check := seat.check:
            knows = not self.careless or self.rng.random() < 0.5
            form["check"] = str(check.answer == knows).lower()
        return form

    def _reply(self, question: Question) -> str:
        if not question.options:
            return "simulated"
        return str(question.options.index(question.answer or self.rng.choice(question.options)))

    def _read(self, output_id: int, criterion: str) -> float:
        if self.careless:
            return self.rng.uniform(-2.5, 2.5)
        opinion = self.opinion(self.number, self.outputs[output_id], criterion)
        return opinion + self.leniency + self.rng.gauss(0, self.crowd.noise)

    def _rate(self, spec: StudySpec, read: Callable[[str], list[float]]) -> dict[str, str]:
        form = {}
        for index, criterion in enumerate(spec.criteria):
            felt = read(criterion.name)
            if spec.kind == "likert":
                for position, value in enumerate(felt):
                    form[answers.score_field(position, index)] = str(_score(value, criterion))
                continue
            gap = felt[0] - felt[1]
            side = "tie" if spec.ties and abs(gap) < TIE_WIDTH else "left" if gap > 0 else "right"
            form[answers.choice_field(index)] = side
            form[answers.confidence_field(index)] = str(min(5, 2 + int(abs(gap) * 2)))
        return form


def _score(value: float, criterion: Criterion) -> int:
    low, high = criterion.bounds
    return min(high, max(low, round((low + high) / 2 + value * (high - low) / 4)))
