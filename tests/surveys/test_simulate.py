import pytest

from evalsuite.core.errors import InputError
from surveys.export import export_frame
from surveys.raters import admit
from surveys.simulate import Crowd, fill, planted_quality, simulate
from surveys.status import progress
from surveys.studies import with_judgments
from tests.factories import Person, make_study

pytestmark = pytest.mark.django_db


def test_a_simulation_fills_a_copy_and_shows_the_planted_ranking():
    study = make_study(prompts=20, checks=True)

    copy = simulate(study, Crowd(seed=3))

    rows = export_frame(copy).query("not excluded")
    ranking = rows.groupby("system")["score"].mean().sort_values(ascending=False)
    assert list(ranking.index) == list(planted_quality(copy, seed=3))
    assert rows["simulated"].all()
    assert (progress(copy).valid, progress(study).valid) == (60, 0)


@pytest.mark.parametrize("keys", [{"kind": "pairwise", "ties": False}, {"pages_per_rater": "all"}])
def test_a_seed_repeats_a_simulation_through_every_kind_of_page(keys):
    study = make_study(
        checks=True,
        consent="May we?",
        practice=[{"outputs": ["one", "two"], "feedback": "Fine."}],
        comprehension=[{"question": "Rate what?", "options": ["cats", "texts"], "answer": "texts"}],
        questionnaire=[{"question": "Age", "required": True}],
        final_comment=True,
        **keys,
    )

    def run():
        copy = simulate(study, Crowd(dropouts=0.4))
        assert progress(copy).full
        return list(copy.judgments.order_by("pk").values_list("answers", "counted"))

    assert run() == run()
    assert study.rehearsals.count() == 1


def test_simulated_raters_and_people_never_share_a_study(client):
    study = make_study()
    copy = simulate(study)
    assert with_judgments(study) == copy

    with pytest.raises(InputError):
        fill(study, Crowd())
    with pytest.raises(InputError):
        admit(copy, source="link")
    assert client.get(copy.entry_path).status_code == 403
    Person(study).rate()
    assert with_judgments(study) == study
