from dataclasses import replace

import pytest

from analysis.surrogates import LosesToMean
from evalsuite.core.errors import InputError
from evalsuite.core.jobs import cancel_job, retry_job, run_job
from generation.models import StoredEvolution
from generation.narration.evolution import evolve
from generation.narration.settings import EvolutionSettings, RoundSettings, Taste
from generation.narration_loop import evolving
from generation.narration_loop.evolving import draft_verification, load_evolution, start_evolution
from generation.narration_loop.rounds import start_narration_rounds
from generation.narration_loop.simulated import readers, simulate_rounds
from generation.narration_loop.studies import create_sample_study
from generation.narration_loop.verifying import verification_report
from generation.rounds import advance_here
from surveys.models import Study
from surveys.raters import invite
from surveys.simulate import Crowd, fill
from surveys.studies import change_state
from tests.factories import Person, make_study

pytestmark = pytest.mark.django_db

SHORT = EvolutionSettings(population=40, generations=60, runs=2)
AT_RANDOM = Crowd(careless=1, dropouts=0)


def filled(study, crowd):
    change_state(study, Study.State.OPEN)
    fill(study, crowd)
    return study


def rated(story, crowd=None, raters=8):
    study = create_sample_study(story, raters=raters, mode=Study.Mode.SIMULATED)
    return filled(study, crowd or readers(1))


def evolved(study, *, force=True, **taste):
    job = start_evolution(
        study, taste=Taste(force=force, **taste), settings=SHORT, background=False
    )
    assert run_job(job.pk).error == ""
    return StoredEvolution.objects.get(job=job)


def test_the_sample_is_the_papers_study(story):
    study = create_sample_study(story)
    spec, outputs = study.spec, list(study.outputs.order_by("pk"))

    assert (study.name, study.state, study.slots.count()) == ("the-dark-lighthouse", "draft", 420)
    assert [(c.name, c.scale) for c in spec.criteria] == [
        (name, (0, 10)) for name in ("coherence", "novelty", "interestingness", "overall")
    ]
    assert (spec.reference, spec.per_page, spec.pages_per_rater) == ("original", 1, "all")
    assert outputs[0].features == {"DOF": 0, "CC": 1, "CP": 1, "CPR": 1}
    assert len({output.text for output in outputs}) == 10


def test_a_cancelled_evolution_resumes_to_the_same_result(story, monkeypatch):
    monkeypatch.setattr(evolving, "CHECKPOINT_SECONDS", 0)
    settings = SHORT.model_copy(update={"generations": 10})
    job = start_evolution(rated(story), taste=Taste(force=True), settings=settings, verify=True)

    job = run_job(job.pk, on_progress=lambda done, total: done == 13 and cancel_job(job))
    assert (job.state, StoredEvolution.objects.count()) == ("cancelled", 0)
    retry_job(job)
    job = run_job(job.pk)

    result = load_evolution(StoredEvolution.objects.get())
    assert "Resumed after 13 generations" in job.log
    assert result.to_json() == evolve(result.space, result.objectives, settings).to_json()
    systems = Study.objects.get(name=job.result["study"]).outputs.values_list("system", flat=True)
    groups = sorted(system.split("-")[0] for system in systems)
    assert groups == ["evolved"] * 5 + ["initial"] * 5 + ["original"]


def test_with_raters_who_answer_at_random_nothing_is_claimed(story):
    study = rated(story, AT_RANDOM, raters=42)
    with pytest.raises(LosesToMean):
        evolved(study, force=False)

    verification = filled(draft_verification(evolved(study)), replace(AT_RANDOM, seed=1))
    report = verification_report(verification)

    assert (report.gain, report.beats_original) == (False, False)
    assert all(sentence.startswith("No gain") for sentence in report.headlines())

    campaign = start_narration_rounds(study, RoundSettings(evolution=SHORT, method="fused"))
    advance_here(campaign)
    assert "no taste to follow" in campaign.stopped


def test_evolution_can_follow_a_group_or_one_rater(story):
    def opinion(reader, output, criterion):
        return (3 if reader % 3 else -3) * (output.features["DOF"] - 0.45)

    study = rated(story, Crowd(careless=0, dropouts=0, noise=0.1, opinion=opinion), raters=9)
    third = study.raters.order_by("pk")[2].name

    def flashback(stored):
        return load_evolution(stored).front[0].metrics[0]

    assert flashback(evolved(study, group=1)) > 0.7
    assert flashback(evolved(study, group=2)) < 0.2
    personal = evolved(study, raters=(third,))
    assert flashback(personal) < 0.2
    follow_up = draft_verification(personal)
    assert (follow_up.spec.judges, follow_up.provenance["invite_back"]) == (1, [study.pk])
    assert "anonymous" in verification_report(filled(follow_up, readers(2))).notes[-1]


def rate(study, labels):
    change_state(study, Study.State.OPEN)
    scores = {o.system: 1 + round(9 * o.features["CC"]) for o in study.outputs.all()}
    for rater in invite(study, labels=labels):
        Person(study, rater=rater).rate_all(scores=scores)
    return study


def test_a_returning_rater_is_left_out_of_the_verification(story):
    first = rate(create_sample_study(story, raters=2), ["Ana", "Ben"])
    report = verification_report(rate(draft_verification(evolved(first)), ["Ben", "Cy"]))

    assert {contrast.raters for contrast in report.contrasts} == {1}
    assert "Raters left out because they rated an earlier round: 1." in report.notes


def test_nobody_else_speaks_for_the_raters_whose_taste_was_followed(story):
    first = rate(create_sample_study(story, raters=3), ["Ana", "Ben", "Cy"])
    followed = first.raters.filter(label__in=["Ana", "Ben"])
    follow_up = draft_verification(evolved(first, raters=[rater.name for rater in followed]))
    report = verification_report(rate(follow_up, ["Ben", "Cy"]))

    assert set(follow_up.provenance["invite_raters"]) == {rater.pk for rater in followed}
    assert {contrast.raters for contrast in report.contrasts} == {1}
    assert report.notes[-1] == "Raters left out because they are other people: 1."


def test_a_later_round_refits_on_all_ratings_and_must_beat_the_last(story):
    study = create_sample_study(story, raters=10, mode=Study.Mode.SIMULATED)
    settings = RoundSettings(evolution=EvolutionSettings(population=20, generations=15), force=True)
    campaign = start_narration_rounds(study, settings, max_rounds=3)
    simulate_rounds(campaign)
    first, second, third = campaign.rounds.all()

    assert [each.surrogate.load().criteria["coherence"].n for each in (first, second)] == [100, 230]

    def texts(study, group):
        return {o.text for o in study.outputs.filter(system__startswith=group)}

    assert texts(third.study, "previous") == texts(second.study, "evolved")
    assert not texts(third.study, "evolved") & texts(third.study, "previous")
    assert len(texts(third.study, "uncertain") - texts(second.study, "")) == 2
    assert "those of the last round" in third.finding
    assert third.study.provenance["keep_out"] == [study.pk, second.study_id]


def test_other_studies_are_refused_with_the_command_to_use():
    with pytest.raises(InputError, match="story sample"):
        start_evolution(make_study(), taste=Taste(), settings=SHORT)
    with pytest.raises(InputError, match="story verify"):
        verification_report(make_study())
