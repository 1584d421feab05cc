import time

import numpy as np
import pandas as pd
import pytest
from django.contrib.auth.models import User

from surveys.checks import Record
from surveys.exclusions import exclude_rater
from surveys.review import answers as answers_module
from surveys.review import latest, measures
from surveys.review.flags import FLAGS, rater_measures
from surveys.review.measures import review_study
from surveys.spec import StudySpec
from tests.factories import Person, make_study
from tests.researchers import share_database

SYSTEMS = np.array(["a", "b", "c", "d"])


class Crowd:
    """Raters who each read 20 of 300 prompts, held as the frames that a study's export gives."""

    def __init__(self, monkeypatch, kind, *, careful=200):
        self.rng, self.kind = np.random.default_rng(0), kind
        self.truth = self.rng.normal(3, 1, (300, 4))
        self.pages, self.rows, self.monkeypatch = [], [], monkeypatch
        self.spec = StudySpec(name="s", kind=kind, criteria=["q"])
        for _ in range(careful):
            self.add()

    def add(self, feel=lambda felt: felt, *, seconds=60, pages=20):
        rater = len({page["rater_id"] for page in self.pages})
        for prompt in self.rng.choice(300, pages, replace=False):
            shown = self.rng.permutation(4 if self.kind == "likert" else 2)
            felt = feel(self.truth[prompt, shown] + self.rng.normal(0, 0.7, len(shown)))
            page, names = len(self.pages), SYSTEMS[shown]
            taken = seconds * self.rng.lognormal(0, 0.4)
            self.pages.append({"item": prompt, "rater_id": rater, "seconds": taken})
            if self.kind == "likert":
                scores = np.clip(felt.round(), 1, 5)
                self.rows += [(page, "q", names[k], scores[k], k + 1) for k in range(4)]
            else:
                self.rows.append((page, "q", *names, np.sign(felt[0] - felt[1]), 3))
        return rater

    def measures(self, records=None):
        pages = pd.DataFrame(self.pages).assign(excluded=False, prompt_id=lambda p: p["item"])
        likert = self.kind == "likert"
        columns = (
            "page criterion system score position",
            "page criterion left right preference confidence",
        )
        scores = pd.DataFrame(self.rows if likert else [], columns=columns[0].split())
        choices = pd.DataFrame([] if likert else self.rows, columns=columns[1].split())
        self.monkeypatch.setattr(answers_module, "split_answers", lambda *_: (scores, choices))
        answers = answers_module.answer_rows(self, pages)
        return rater_measures(pages, answers, records or {}, ordered=True)


@pytest.mark.parametrize("kind", ["likert", "pairwise"])
def test_planted_habits_are_flagged_and_careful_raters_seldom_are(monkeypatch, kind):
    crowd = Crowd(monkeypatch, kind)
    planted = {
        "fast": crowd.add(seconds=10),
        "straight-lining": crowd.add(lambda felt: felt * 0 + 3),
        "disagrees": crowd.add(lambda felt: 6 - felt),
        "position": crowd.add(lambda felt: felt + 4 * (np.arange(len(felt)) == 0)),
        "checks": crowd.add(),
    }

    found = crowd.measures({planted["checks"]: Record({1, 2, 3}, {1, 2}), 0: Record({1}, {1})})

    assert set(planted) == set(FLAGS)
    for flag, rater in planted.items():
        assert found.loc[rater, flag], flag
    assert (found.loc[:199, "flags"] > 0).mean() <= 0.04


def test_a_few_pages_flag_nobody(monkeypatch):
    crowd = Crowd(monkeypatch, "likert", careful=30)
    brief = crowd.add(lambda felt: felt * 0 + 3, seconds=1, pages=2)

    assert crowd.measures().loc[brief, "flags"] == 0


def test_an_answer_that_everyone_gives_is_not_straight_lining(monkeypatch):
    crowd = Crowd(monkeypatch, "likert", careful=0)
    for _ in range(10):
        crowd.add(lambda felt: felt + 3.5)

    found = crowd.measures()

    assert found["same_answer"].min() > 0.9 and not found["straight-lining"].any()


def test_agreement_and_disagreement_match_a_count_by_hand(db):
    study = make_study(prompts=4, judges=3)
    tastes = [[1, 3, 5], [2, 2, 5], [4, 1, 3]]
    people = [
        Person(study).rate_all(scores=dict(zip(("alpha", "beta", "gamma"), taste, strict=True)))
        for taste in tastes
    ]

    review = review_study(study)

    others = np.mean(tastes[1:], axis=0)
    first = review.raters.loc[people[0].rater.pk]
    assert first["agreement"] == pytest.approx(np.corrcoef(tastes[0], others)[0, 1])
    assert first["same_answer"] == pytest.approx(1 / 3)
    gaps = [np.subtract(tastes[a], tastes[b]) for a, b in ((0, 1), (0, 2), (1, 2))]
    assert list(review.items["disagreement"]) == pytest.approx(
        [np.sqrt(np.mean(np.square(gaps))) / 4] * 4
    )

    exclude_rater(people[2].rater, note="test")
    after = review_study(study).raters.loc[people[0].rater.pk]
    assert after["agreement"] == pytest.approx(np.corrcoef(tastes[0], tastes[1])[0, 1])


def test_raters_who_chose_the_same_system_agree_whichever_side_it_was_on(db):
    study = make_study(kind="pairwise", systems="ab", judges=2, prompts=2)
    for _ in range(2):
        Person(study).rate_all(scores={"a": 5})

    items = review_study(study).items

    assert len({tuple(j.shown) for j in study.judgments.all()}) == 4
    assert items[["disagreement", "confidence"]].to_numpy().tolist() == [[0, 4], [0, 4]]


def test_a_study_with_no_judgments_has_an_empty_review(db):
    review = review_study(make_study(checks=True))

    assert review.raters.empty and review.items.empty and review.median_seconds is None
    assert review.checks["raters"].tolist() == [0] * 4


def test_a_large_study_is_reviewed_in_another_process(transactional_db, monkeypatch):
    share_database(monkeypatch)
    monkeypatch.setattr(latest, "MAX_ROWS_ON_THE_SPOT", 0)
    monkeypatch.setattr(latest, "MAX_ROWS_IN_THIS_PROCESS", 0)
    monkeypatch.setattr(measures, "pages_frame", lambda _: pytest.fail("Read in this process"))
    study = make_study()
    rater = Person(study).rate_all().rater

    def settled():
        while study.key in latest._running:
            time.sleep(0.01)
        return latest.latest_review(study)

    assert latest.latest_review(study) == latest.Latest(None, current=False)
    assert settled().current and len(settled().review.items) == 4

    exclude_rater(rater, note="test", actor=User.objects.create(username="ada"))
    stale = latest.latest_review(study)
    assert not stale.current and stale.review.items["judgments"].sum() == 4
    assert latest.latest_review(study, wait=True).items["judgments"].sum() == 0
    assert settled().current
