import shutil

import pytest

from evalsuite.core.errors import InputError
from evalsuite.packages import fixtures_folder
from surveys import material, studies
from surveys.models import Output, Study
from surveys.outputs_file import read_outputs
from surveys.starter import write_starter
from surveys.status import progress
from tests.factories import Person, fill_study, make_study, outputs_frame

pytestmark = pytest.mark.django_db


def test_the_sample_specs_make_drafts():
    likert = studies.create_from_file(fixtures_folder() / "likert.yaml")
    pairs = studies.create_from_file(fixtures_folder() / "pairwise.yaml")

    assert (likert.state, progress(likert).slots, likert.checks.count()) == ("draft", 60, 12)
    assert progress(pairs).slots == 12 * 3 * 3


@pytest.mark.parametrize("kind", ["likert", "pairwise"])
def test_a_starter_spec_works_unedited_and_is_never_overwritten(tmp_path, kind):
    source = tmp_path / "my outputs: v2.csv"
    outputs_frame().rename(columns={"system": "Model", "text": "Story"}).to_csv(source)
    target = tmp_path / "study.yaml"

    write_starter(source, target=target, kind=kind)

    assert studies.create_from_file(target).outputs.count() == 12
    with pytest.raises(InputError, match="already exists"):
        write_starter(source, target=target, kind=kind)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"kind": "pairwise", "baseline": "alpah"}, "Did you mean 'alpha'"),
        ({"reference": "human"}, "`reference` names the system 'human'"),
        ({"kind": "pairwise", "systems": ["alpha"]}, "nothing to rate"),
        ({"format": "image"}, "not a file of a known type"),
    ],
)
def test_a_refused_study_stores_nothing(keys, message):
    frame = outputs_frame(systems=keys.pop("systems", ["alpha", "beta"]))

    with pytest.raises(InputError, match=message):
        make_study(frame=frame, **keys)

    assert (Study.objects.count(), Output.objects.count()) == (0, 0)


def test_a_study_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(material, "MAX_SLOTS", 11)

    with pytest.raises(InputError, match="limit"):
        make_study(prompts=4, judges=3)


def test_a_name_is_used_once():
    make_study(name="twice")

    with pytest.raises(InputError, match="already exists"):
        make_study(name="twice")


def test_a_seed_repeats_the_design():
    def design(study):
        systems = dict(study.outputs.values_list("pk", "system"))
        slots = study.slots.order_by("position").values_list("item__prompt__key", "shown")
        return [(prompt, [systems[pk] for pk in shown]) for prompt, shown in slots]

    assert design(make_study(seed=5)) == design(make_study(seed=5)) != design(make_study(seed=6))


def test_a_draft_cannot_be_paused_and_an_opened_study_cannot_be_revised():
    draft, opened = make_study(state="draft"), make_study()

    with pytest.raises(InputError, match="Open it first"):
        studies.change_state(draft, Study.State.PAUSED)
    with pytest.raises(InputError, match="cannot be edited"):
        studies.revise_draft(opened, spec=opened.spec)


def test_a_piloted_draft_can_be_replaced_from_its_file(tmp_path):
    outputs_frame().to_csv(tmp_path / "~o.csv")
    file, keys = tmp_path / "s.yaml", "name: s\nkind: likert\noutputs: ~o.csv\ncriteria: [q]\n"
    file.write_text(keys)
    pilot = fill_study(studies.rehearse(studies.create_from_file(file), mode=Study.Mode.PILOT))
    file.write_text(keys + "judges: 1")

    study = studies.create_from_file(file, replace=True)

    assert (progress(study).slots, progress(pilot).valid) == (4, 12)


def test_a_revised_draft_is_laid_out_again():
    study = make_study(state="draft", checks=True)

    studies.revise_draft(study, spec=study.spec.model_copy(update={"per_page": 1}))

    assert (progress(study).slots, study.checks.count(), study.outputs.count()) == (36, 4, 12)


@pytest.mark.parametrize("pages_per_rater", [10, "all"])
def test_added_judges_are_filled_like_the_first(pages_per_rater):
    study = fill_study(make_study(judges=2, pages_per_rater=pages_per_rater))

    studies.add_judges(study, count=1)

    assert (progress(study).open, study.spec.judges) == (4, 3)
    assert progress(fill_study(study)).valid == 12


def test_only_new_prompts_of_known_systems_can_be_added():
    study = fill_study(make_study(judges=1))

    with pytest.raises(InputError, match="already has the prompt"):
        studies.add_prompts(study, outputs=read_outputs(outputs_frame(first=3)))
    with pytest.raises(InputError, match="no system 'Alpha'"):
        studies.add_prompts(study, outputs=read_outputs(outputs_frame(first=4, systems=["Alpha"])))
    studies.add_prompts(study, outputs=read_outputs(outputs_frame(first=4)))

    assert (progress(study).valid, progress(study).slots) == (4, 8)


def test_a_pairwise_follow_up_keeps_the_checks_and_only_the_chosen_systems():
    study = make_study(checks=True, per_page=1, reference="beta")

    pairs = studies.draft_pairwise(study, systems=["alpha", "gamma"])

    assert (pairs.spec.kind, pairs.items.count(), pairs.checks.count()) == ("pairwise", 4, 4)
    assert set(pairs.outputs.values_list("system", flat=True)) == {"alpha", "gamma"}


def test_a_pilot_does_not_count_and_is_not_deleted():
    study = make_study(state="draft")

    pilot = fill_study(studies.rehearse(study, mode=Study.Mode.PILOT))
    studies.rehearse(study, mode=Study.Mode.PILOT)

    assert (progress(pilot).valid, progress(study).valid) == (12, 0)
    with pytest.raises(InputError, match="never deleted"):
        studies.delete_study(study)


def test_a_draft_can_be_deleted_with_its_preview():
    study = make_study(state="draft")
    Person(studies.rehearse(study, mode=Study.Mode.PREVIEW)).rate()

    studies.delete_study(study)

    assert Study.objects.count() == 0


def test_the_commands_take_a_file_to_an_export(cli, tmp_path):
    shutil.copy(fixtures_folder() / "outputs.csv", tmp_path)
    (tmp_path / "analysis.py").write_text("raise SystemExit('picked up')")

    cli("study", "init", "outputs.csv")
    created = cli("study", "create", "study.yaml")
    simulated = cli("study", "simulate", "outputs", "--json")
    cli("study", "export", "outputs-simulated", "--out", "answers.csv")
    mistyped = cli("study", "status", "outptus", expect=2)

    assert "system from 'system'" in created.stderr
    assert '"valid": 36' in simulated.stdout
    assert (tmp_path / "answers.csv").read_text("utf-8-sig").startswith("item,prompt,rater,")
    assert "Did you mean 'outputs'?" in mistyped.stderr
    assert "Traceback" not in mistyped.stderr
