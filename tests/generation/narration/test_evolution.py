import json
import os
import subprocess
import sys

import numpy as np
import pytest

from evalsuite.core.errors import InputError
from evalsuite.packages import fixtures_folder
from generation.narration import kernels
from generation.narration.evolution import Checkpoint, Search, evolve
from generation.narration.nsga import pareto_front
from generation.narration.settings import EvolutionSettings
from generation.narration.space import METRICS, Space, distance_from_original, metrics_of
from generation.narration.story import load_story
from tests.generation.narration import naive

LIGHTHOUSE = fixtures_folder() / "stories" / "lighthouse.yaml"
CONFLICTING = {
    "coherence": {"intercept": 2, "DOF": -1, "CC": 4, "CP": 2, "CPR": 1},
    "novelty": {"intercept": 5, "DOF": 3, "CC": -1, "CP": -2},
    "overall": {"intercept": 1, "CC": 1},
}
CONSERVATIVE = {"coherence": CONFLICTING["coherence"], "novelty": {"CC": 1, "CP": 2, "CPR": -1}}


@pytest.fixture(scope="module")
def space():
    return Space(load_story(LIGHTHOUSE))


@pytest.fixture(autouse=True)
def always_compiled(monkeypatch):
    monkeypatch.setattr(kernels, "WORTH_COMPILING", 0)


def run(space, coefficients, **settings):
    settings = EvolutionSettings(**{"population": 60, "generations": 200, **settings})
    return evolve(space, naive.make_objectives(coefficients, settings.objectives), settings)


@pytest.mark.parametrize("seed", range(8))
def test_the_whole_exact_front_of_a_small_network_is_found(seed):
    rng = np.random.default_rng(seed)
    parents = [rng.integers(n, size=2).tolist() if n else [] for n in range(7)]
    space = Space(naive.make_story(parents, "aabc"))
    tastes = {name: dict(zip(METRICS, rng.normal(size=4), strict=True)) for name in "xyz"}
    points = np.array(naive.all_metrics(space.network))
    scores = points @ np.array([[*taste.values()] for taste in tastes.values()]).T
    exact = {tuple(point) for point in points[pareto_front(scores)]}

    result = run(space, tastes, population=200, generations=300, seed=seed)

    assert {narration.metrics for narration in result.front} == exact


def test_the_front_is_valid_distinct_and_scored_by_the_surrogate(space):
    document = run(space, CONFLICTING).to_json()
    front = document["front"]

    assert document["objectives"] == ["coherence", "novelty"]
    assert len({(tuple(each["order"]), tuple(each["cast"])) for each in front}) == len(front) > 5
    pursued = [[each["scores"]["coherence"], each["scores"]["novelty"]] for each in front]
    assert len(pareto_front(pursued)) == len(front)
    for each in front:
        assert naive.is_valid(space.network, each["order"], each["threshold"])
        values = {"intercept": 1, **each["metrics"]}
        expected = {c: sum(values[t] * w for t, w in own.items()) for c, own in CONFLICTING.items()}
        assert each["scores"] == pytest.approx(expected)


def test_a_seed_repeats_and_another_differs(space):
    first, again, other = (run(space, CONFLICTING, generations=20, seed=s) for s in (1, 1, 2))
    assert first.to_json() == again.to_json()
    assert first.front != other.front


def test_plain_and_compiled_code_agree(space, monkeypatch):
    results = []
    for limit in (0, 10**12):
        monkeypatch.setattr(kernels, "WORTH_COMPILING", limit)
        results.append(run(space, CONFLICTING, population=15, generations=12).to_json())
    assert results[0] == results[1]


def test_resuming_after_every_step_changes_nothing(space):
    settings = EvolutionSettings(population=60, generations=30, runs=2, patience=9)
    objectives, saved = naive.make_objectives(CONFLICTING), None
    while not (search := Search(space, objectives, settings, saved)).finished:
        search.step()
        saved = Checkpoint.model_validate_json(search.checkpoint().model_dump_json())

    assert search.result().to_json() == evolve(space, objectives, settings).to_json()


def test_several_seeds_give_the_front_of_their_fronts(space):
    both = run(space, CONFLICTING, generations=30, seed=4, runs=2)
    apart = [each for s in (4, 5) for each in run(space, CONFLICTING, generations=30, seed=s).front]
    scores = both.objectives.scores(metrics_of(apart))[:2].T

    assert set(both.front) == {apart[index] for index in pareto_front(scores)}
    assert {record.seed for record in both.history} == {4, 5}


def test_a_surrogate_that_leads_back_to_the_original_says_so(space):
    result = run(space, CONSERVATIVE, generations=600)
    assert result.front == [space.original()]
    assert "leads back to the original" in result.notes()[0]
    assert not result.beats_original
    assert run(space, CONFLICTING).notes() == []


def test_an_original_told_backwards_does_not_beat_itself():
    result = run(Space(naive.make_story([[1], [2], []])), {"fun": {"DOF": 1, "CC": 5}})
    assert [each.order for each in result.front] == [(0, 1, 2)]
    assert not result.beats_original


def test_patience_ends_a_stagnant_run(space):
    result = run(space, CONSERVATIVE, generations=100_000, patience=200)
    assert result.front == [space.original()]
    assert 200 < result.history[-1].generation < 2_000


def test_a_minimum_distance_keeps_the_front_away(space):
    distances = distance_from_original(metrics_of(run(space, CONSERVATIVE, min_distance=0.2).front))
    assert 0.2 <= distances.min() < 0.25
    with pytest.raises(InputError, match="Lower the minimum distance"):
        run(space, CONSERVATIVE, min_distance=1)


def test_quadratic_terms_make_a_middling_flashback_the_best(space):
    result = run(space, {"fun": {"DOF": 4, "DOF^2": -6, "CP": 1}})
    assert {narration.metrics[0] for narration in result.front} == {3 / 9}


def test_a_surrogate_of_other_features_is_refused():
    with pytest.raises(InputError, match="'length'"):
        naive.make_objectives({"fun": {"length": 1}})


def test_a_story_of_one_event_evolves_to_itself():
    space = Space(naive.make_story([[]]))
    assert run(space, CONFLICTING, population=3, generations=0).front == [space.original()]


def test_the_command_prints_the_front(cli, tmp_path):
    criteria = {name: {"coefficients": own} for name, own in CONFLICTING.items()}
    (tmp_path / "taste.json").write_text(json.dumps({"criteria": criteria}))
    options = "--surrogate", "taste.json", "--population", 10, "--generations", 5, "--json"

    document = json.loads(cli("story", "evolve", LIGHTHOUSE, *options).stdout)

    assert document["chains"][:2] == [[0], [1]]
    assert set(document["front"][0]) == {"order", "threshold", "cast", "metrics", "scores", "text"}


def test_compiled_code_is_cached_outside_the_package(tmp_path):
    code = (
        "from generation.narration.compiled import COMPILED; print(COMPILED.rank.stats.cache_path)"
    )
    env = {
        **os.environ,
        "NUMBA_CACHE_DIR": "",
        "XDG_CACHE_HOME": str(tmp_path),
        "HOME": str(tmp_path),
    }
    done = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True)
    assert done.stdout.startswith(str(tmp_path)), done.stderr
