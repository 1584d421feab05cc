"""Studies and raters for tests. Raters go through the same steps as on the web."""

import pandas as pd

from surveys import journey
from surveys.answers import choice_field, confidence_field, score_field
from surveys.models import Output, Study
from surveys.outputs_file import read_outputs
from surveys.raters import admit
from surveys.spec import StudySpec
from surveys.studies import change_state, create_study, free_name

SYSTEMS = ("alpha", "beta", "gamma")


def outputs_frame(*, prompts=4, systems=SYSTEMS, checks=False, first=0):
    rows = [
        {"prompt": f"Prompt {p}", "system": system, "text": f"Story {p}.{k} goes here."}
        | ({"check": f"Statement {p}", "check_answer": p % 2 == 0} if checks else {})
        for p in range(first, first + prompts)
        for k, system in enumerate(systems)
    ]
    return pd.DataFrame(rows)


def make_study(
    *, prompts=4, systems=SYSTEMS, checks=False, frame=None, owner=None, state="open", **spec
):
    """An open Likert study with one criterion, `quality`, unless the arguments say otherwise."""
    if frame is None:
        frame = outputs_frame(prompts=prompts, systems=systems, checks=checks)
    defaults = {"name": free_name("study"), "kind": "likert", "criteria": ["quality"], "seed": 1}
    study = create_study(
        spec=StudySpec.model_validate(defaults | spec), outputs=read_outputs(frame), owner=owner
    )
    if state != "draft":
        change_state(study, Study.State.OPEN)
        change_state(study, Study.State(state))
    return study


class Person:
    """A rater who has pressed Start, and so holds a page if there is one."""

    def __init__(self, study, *, rater=None, start=True):
        self.study = study
        self.rater = rater or admit(study, source="link")
        self.ticket = journey.Ticket(study.key, self.rater.key)
        self.visit = journey.look(self.ticket)
        while start and self.seat.stage in ("consent", "instructions"):
            self.send()

    @property
    def seat(self):
        return self.visit.seat

    @property
    def has_page(self):
        return self.seat.item_id is not None and not self.seat.barred

    def send(self, form=None):
        self.visit = journey.respond(self.ticket, {"step": str(self.seat.step), **(form or {})})
        self.rater.refresh_from_db()
        return self.visit

    def form(self, *, passes=True, scores=None):
        """Answers to the page in hand. `scores` maps a system to its score; the default is 3."""
        outputs = Output.objects.in_bulk(self.seat.shown)
        values = [(scores or {}).get(outputs[pk].system, 3) for pk in self.seat.shown]
        form = {}
        for index in range(len(self.study.spec.criteria)):
            if self.study.spec.kind == "likert":
                form |= {score_field(k, index): str(value) for k, value in enumerate(values)}
            else:
                left, right = values
                side = "tie" if left == right else "left" if left > right else "right"
                form |= {choice_field(index): side, confidence_field(index): "4"}
        if check := self.seat.check:
            form["check"] = str(check.answer == passes).lower()
        return form

    def rate(self, **how):
        return self.send(self.form(**how))

    def rate_all(self, **how):
        while self.has_page:
            self.rate(**how)
        return self


def fill_study(study, *, scores=None):
    """Send careful raters until one finds nothing left."""
    while Person(study).rate_all(scores=scores).seat.pages_done:
        pass
    return study
