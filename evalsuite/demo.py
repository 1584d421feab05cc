"""The whole loop on the sample stories, with simulated raters."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from random import Random

import pandas as pd
from django.conf import settings
from django.contrib.auth.models import User

from analysis.fitting import describe, fit_study
from analysis.reporting import study_report
from analysis.surrogates import text_features
from evalsuite import supervisor
from evalsuite.accounts.users import add_user, reset_password
from evalsuite.core.documents import load_document
from evalsuite.core.errors import InputError
from evalsuite.core.models import Job
from evalsuite.packages import fixtures_folder
from generation.narration_loop.simulated import demo_round
from generation.rounds import campaign_status
from generation.selection import start_selection
from surveys.models import Output, Study
from surveys.outputs_file import read_outputs
from surveys.simulate import Crowd, simulate
from surveys.spec import StudySpec
from surveys.studies import change_state, changed_spec, create_study, find_study, free_name

# An ordinary account, so that the demo opens no other study in this home.
ACCOUNT = "demo-visitor"
JOB_TIMEOUT_SECONDS = 300

#: What the simulated raters like, per standard deviation. The surrogate is not told.
TASTES = {
    "relevance": {"prompt_overlap": 0.9, "vocabulary_ratio": 0.2},
    "quality": {"prompt_overlap": 0.4, "vocabulary_ratio": 0.5, "length": 0.5},
}

Say = Callable[[str], None]


@dataclass(frozen=True)
class Demo:
    password: str
    #: An open study in which the visitor can be a rater.
    entry_path: str


def run_demo(say: Say) -> Demo:
    """Tell each step as it ends. A second run only makes a new password."""
    visitor = User.objects.filter(username=ACCOUNT).first()
    visitor, password = (visitor, reset_password(visitor)) if visitor else add_user(ACCOUNT)
    study = Study.objects.filter(provenance__has_key="demo", rehearses=None).last()
    if study:
        for paragraph in study.provenance["demo"]:
            say(paragraph)
        return Demo(password, study.entry_path)

    told: list[str] = []

    def tell(*lines: str) -> None:
        told.append("\n   ".join([f"{len(told) + 1}. {lines[0]}", *lines[1:]]))
        say(told[-1])

    with supervisor.running(["worker", "--queues", "default", "--concurrency", "1"]):
        study = _loop(visitor, tell)
    change_state(study, Study.State.OPEN)
    study.provenance["demo"] = told
    study.save(update_fields=["provenance"])
    return Demo(password, study.entry_path)


def _loop(visitor: User, tell: Callable[..., None]) -> Study:
    folder = fixtures_folder()
    spec = load_document(folder / "likert.yaml", StudySpec)
    study = create_study(
        spec=changed_spec(spec, {"name": free_name("demo-stories"), "seed": 1}),
        outputs=read_outputs(folder / "outputs.csv"),
        owner=visitor,
    )
    rated = simulate(study, _crowd(study))
    tell("A Likert study of 48 stories, rated by simulated raters.", *_report(rated))

    surrogate = fit_study(rated, owner=visitor)
    tell("A surrogate of those simulated raters' taste.", *describe(surrogate)["summary"])

    job = start_selection(surrogate, folder / "candidates.csv", method="best", owner=visitor)
    picks = find_study(_wait_for(job)["study"])
    tell(
        "A Celery job picked the best new story for each prompt, and drafted a pairwise study "
        "against random picks. New simulated raters took it.",
        *_report(simulate(picks, _crowd(picks, seed=2))),
    )

    rounds = campaign_status(demo_round(owner=visitor))["rounds"]
    tell(
        "Narrations of a longer story were rated, evolved and verified, by simulated raters.",
        *(each["finding"] for each in rounds if each["finding"]),
    )
    return study


def _crowd(study: Study, *, seed: int = 1) -> Crowd:
    rows = study.outputs.values_list("text", "prompt__text").distinct()
    texts = pd.DataFrame(rows, columns=["text", "prompt"])
    features = text_features(texts).set_axis(texts["text"])
    standard = ((features - features.mean()) / features.std()).to_dict("index")

    def opinion(rater: int, output: Output, criterion: str) -> float:
        own = Random(f"{seed}/{rater}/{criterion}")
        return sum(
            own.gauss(weight, 0.1) * float(standard[output.text][feature])
            for feature, weight in TASTES[criterion].items()
        )

    return Crowd(seed=seed, opinion=opinion, noise=0.5)


def _report(study: Study) -> list[str]:
    report = study_report(study)
    path: Path = settings.HOME / "demo" / f"{study.name}.html"
    path.parent.mkdir(exist_ok=True)
    report.save(path)
    return [report.headline, f"Report: {path}"]


def _wait_for(job: Job) -> dict[str, str]:
    deadline = time.monotonic() + JOB_TIMEOUT_SECONDS
    while not job.finished and time.monotonic() < deadline:
        time.sleep(0.1)
        job.refresh_from_db()
    if job.state != Job.State.DONE:
        raise InputError(f"Job {job.pk} is {job.state}. {job.error} Try `evalsuite doctor`.")
    return dict(job.result or {})
