from collections import Counter

import pandas as pd
import pytest

from analysis.fitting import fit_study, store_surrogate
from analysis.stored import study_ratings
from analysis.surrogates import FitSettings, LosesToMean, surrogate_from_json
from evalsuite.core.errors import InputError
from evalsuite.core.jobs import cancel_job, run_job
from evalsuite.core.models import Job
from generation.selection import best_picks, select_best, start_selection
from surveys.models import Study
from surveys.outputs_file import read_outputs
from surveys.simulate import Crowd, simulate
from tests.analysis.surrogates.studies import candidates, likes_length, rated_study

pytestmark = pytest.mark.django_db


def by_hand(**coefficients):
    return surrogate_from_json({"criteria": {"fun": {"coefficients": coefficients}}})


def pick(frame, surrogate, **options):
    return select_best(read_outputs(frame, candidates=True), surrogate, **options)


@pytest.fixture
def start(tmp_path):
    def start(stored, frame=None, **options):
        path = tmp_path / "candidates.csv"
        (candidates() if frame is None else frame).to_csv(path, index=False)
        job = start_selection(stored, path, background=False, **options)
        path.unlink()
        return job

    return start


def test_fresh_raters_prefer_what_the_job_picks(start):
    criteria = [{"name": "quality", "question": "How good, 1 to 5?", "definition": "All told."}]
    stored = fit_study(rated_study(criteria=criteria, consent="May we?"))

    job = run_job(start(stored, candidates(prompts=9)).pk)

    draft = Study.objects.get(name=job.result["study"])
    assert (draft.name, draft.state, draft.mode, draft.spec.kind) == (
        "tales-picks",
        "draft",
        "real",
        "pairwise",
    )
    assert (draft.spec.consent, draft.spec.criteria[0].definition) == ("May we?", "All told.")
    assert draft.spec.criteria[0].question == ""
    assert draft.provenance["selection"]["simulated_raters"]
    assert draft.checks.count() == 8
    assert {len(text.split()) for text in best_picks(job)["text"]} == {15}
    assert Counter(draft.outputs.values_list("system", flat=True)) == {"best": 9, "random": 9}
    choices = study_ratings(simulate(draft, Crowd(careless=0, opinion=likes_length))).choices
    for_best = choices["preference"].where(choices["left"] == "best", -choices["preference"])
    assert for_best.mean() > 0.5


def test_a_surrogate_that_loses_runs_only_when_forced(start):
    study = rated_study(opinion=lambda rater, output, criterion: 0)
    stored = fit_study(study, settings=FitSettings(features=("length",), quadratic=True))

    with pytest.raises(LosesToMean):
        start(stored)
    assert not Job.objects.exists()

    job = run_job(start(stored, force=True).pk)
    draft = Study.objects.get(name=job.result["study"])
    assert draft.provenance["selection"]["loses_to_mean"] == ["quality"]


def test_a_job_resumed_after_a_crash_drafts_one_study(start):
    job = run_job(start(store_surrogate(by_hand(length=1))).pk)
    Job.objects.update(state="queued", result=None)

    assert run_job(job.pk).result == job.result
    assert Study.objects.count() == 1


def test_a_job_cancelled_while_it_scores_drafts_nothing(start):
    job = start(store_surrogate(by_hand(length=1)))

    job = run_job(job.pk, on_progress=lambda done, total: cancel_job(job))

    assert job.state == "cancelled"
    assert not Study.objects.exists()


@pytest.mark.parametrize(
    ("surrogate", "frame", "message"),
    [
        (by_hand(bleu=1), candidates(), "candidates.csv: The surrogate needs 'bleu'"),
        (by_hand(prompt_overlap=1), candidates()[["text"]], "Add the columns prompt and text"),
        (by_hand(length=1), candidates(lengths=[5]), "No prompt has two different candidates"),
    ],
)
def test_unusable_candidates_fail_the_job_with_the_cause(start, surrogate, frame, message):
    job = run_job(start(store_surrogate(surrogate), frame).pk)

    assert job.state == "failed"
    assert message in job.error


def test_a_name_that_is_taken_or_invalid_is_refused_before_the_work(start):
    stored = store_surrogate(by_hand(length=1))
    run_job(start(stored, name="mine").pk)

    for name, message in (("mine", "already exists"), ("two words", "only letters")):
        with pytest.raises(InputError, match=message):
            start(stored, name=name)


def test_random_picks_are_uniform_among_the_others_and_repeat_under_a_seed():
    frame = candidates(prompts=300)
    selection = pick(frame, by_hand(length=1), seed=1)

    drawn = Counter(selection.random % 4)
    assert drawn.keys() == {0, 2, 3}
    assert min(drawn.values()) > 75
    assert pick(frame, by_hand(length=1), seed=1).random.equals(selection.random)
    assert not pick(frame, by_hand(length=1), seed=2).random.equals(selection.random)


def test_ties_do_not_go_to_the_first_row():
    best = pick(candidates(prompts=100, lengths=(5, 5)), by_hand(length=1)).best

    assert 35 < (best % 2).sum() < 65


def test_a_text_is_never_its_own_rival_and_an_unscored_one_is_never_picked():
    frame = pd.DataFrame(
        [
            ("A", "same", 3),
            ("A", "same ", 1),
            ("A", "blank", None),
            ("B", "good", 2),
            ("B", "poor", 1),
        ],
        columns=["prompt", "text", "bleu"],
    )

    selection = pick(frame, by_hand(bleu=1))

    assert selection.table()["pick"].tolist() == ["best", "", "", "best", "random"]
    summary = selection.summary()
    assert (summary["prompts"], summary["compared"], summary["predicted_best"]) == (2, 1, 2)
    assert "feature is blank: 1" in " ".join(summary["cautions"])
