"""Real judgments, replayed in random orders through the rules that live studies follow."""

from collections import defaultdict
from pathlib import Path
from statistics import fmean, median

import numpy as np
import pandas as pd

from analysis.importers import read_ratings
from analysis.planning import best
from analysis.planning.review import Group, Review, review
from analysis.planning.tables import games_of, names_in, scores_by_system
from analysis.ratings import Ratings, Source
from analysis.stats.arrays import Codes, groups
from analysis.stats.bradley_terry import Games, fit_strengths
from analysis.stats.compare import Sample, compare_scores, verdicts
from benchmarks.savings import crowd

TOP = 5


def measure(folder: Path, *, quick: bool) -> dict[str, object]:
    rng = np.random.default_rng(4)
    scores = read_ratings([folder / "hanna" / "ratings.csv"]).scores
    choices = read_ratings([folder / "llmfao" / "crowd-comparisons.csv"]).choices
    return {
        **_hanna(scores, judges=3, orders=1 if quick else 8, rng=rng),
        **_hanna(scores, judges=1, orders=1 if quick else 8, rng=rng),
        **_llmfao(choices, orders=4 if quick else 30, rng=rng),
    }


def _hanna(
    scores: pd.DataFrame, *, judges: int, orders: int, rng: np.random.Generator
) -> dict[str, object]:
    """Each criterion is a study of its own, with one story on a page and all 55 pairs declared."""
    found: dict[str, list[float]] = defaultdict(list)
    for _, rows in scores.groupby("criterion", observed=True):
        truth = _significant(rows)
        for _ in range(orders):
            looks = _replay(_shuffled(rows, judges, rng), judges)
            ours = [
                {(r.a, r.b): (r.difference or 0) > 0 for r in at.declared if r.significant}
                for _, at in looks
            ]
            for number, ((used, _), settled) in enumerate(zip(looks[:4], ours, strict=False), 1):
                found[f"look_{number}_judgments"].append(used)
                found[f"look_{number}_reached"].append(
                    len(settled.items() & truth.items()) / len(truth)
                )
            final = ours[-1]
            found["judgments"].append(looks[-1][0])
            found["significant_in_full"].append(len(truth))
            found["missed"].append(len(truth.keys() - final.keys()))
            found["added"].append(len(final.keys() - truth.keys()))
            found["reversed"].append(sum(truth.get(pair, up) != up for pair, up in final.items()))
            found["runs_that_disagree"].append(final != truth)
    return {f"hanna_{judges}_{key}": fmean(values) for key, values in found.items()}


def _significant(rows: pd.DataFrame) -> dict[Group, bool]:
    """hanna's raters are places, not people, so its verdicts are about these raters."""
    samples = {name: Sample(s.score, s.prompt) for (name,), s in scores_by_system(rows).items()}
    pairs = [(a, b) for a in samples for b in samples if a < b]
    family = [compare_scores(samples[a], samples[b]) for a, b in pairs]
    decided = zip(pairs, family, verdicts(family), strict=True)
    return {
        pair: each.difference.value > 0 for pair, each, verdict in decided if verdict.significant
    }


def _shuffled(rows: pd.DataFrame, judges: int, rng: np.random.Generator) -> pd.DataFrame:
    kept = (
        rows.sample(frac=1, random_state=rng)
        .groupby(["prompt", "system"], observed=True)
        .head(judges)
    )
    turn = rng.permutation(len(kept["prompt"].cat.categories))[kept["prompt"].cat.codes]
    return kept.iloc[np.argsort(turn, kind="stable")]


def _replay(rows: pd.DataFrame, judges: int) -> list[tuple[int, Review]]:
    """Give each system the judgments that the rule asks for, until it asks for none."""
    planned = rows["system"].value_counts()
    spec: dict[str, object] = {
        "name": "hanna",
        "kind": "likert",
        "criteria": [rows["criterion"].iloc[0]],
    }
    spec |= {"judges": judges, "pages_per_rater": len(rows), "per_page": 1, "stopping": {}}
    conduct = {"planned": [([system], size) for system, size in planned.items()], "closed": False}
    source = Source(design={"spec": spec, "conduct": conduct})
    turn = rows.groupby("system", observed=True).cumcount()
    given = dict.fromkeys(planned.index, 0)
    looks = []
    while True:
        taken = rows[turn < rows["system"].astype(str).map(given)]
        found = review(Ratings(scores=taken, source=source))
        assert found is not None
        looks.append((len(taken), found))
        if not (wanted := found.wanted()):
            return looks[1:]
        given |= {system: max(size, given[system]) for (system,), size in wanted.items()}


def _llmfao(choices: pd.DataFrame, *, orders: int, rng: np.random.Generator) -> dict[str, object]:
    systems = names_in(choices["left"], choices["right"])
    games, k = games_of(choices, systems), len(systems)
    truth = set(np.argsort(-fit_strengths(games.wins(k)).log)[:TOP])
    goal, total = best.Goal(top=TOP), len(games.points)
    searches = [crowd.search_rounds(_source(games, k, rng), goal, rng) for _ in range(orders)]
    at_random = []
    for _ in range(orders):
        shuffled = _rows(games, rng.permutation(total))
        ends = [standing.games for standing in max(searches, key=len) if standing.games < total]
        at_random.append(
            [best.assess(best.first_games(shuffled, n), k, goal) for n in (*ends, total)]
        )

    def shared(standing: best.Standing) -> int:
        return len(truth & set(standing.order[:TOP]))

    def holds_from(run: list[best.Standing]) -> int:
        wrong = [index for index, standing in enumerate(run[:-1]) if shared(standing) < TOP]
        return run[max(wrong, default=-1) + 1].games

    figures: dict[str, object] = {
        "llmfao_judgments": total,
        "llmfao_stopped_by_itself": fmean(run[-1].found for run in searches),
        "llmfao_disagrees_at_end": fmean(shared(run[-1]) < TOP for run in searches),
    }
    for name, runs in (("search", searches), ("random", at_random)):
        figures[f"llmfao_{name}_holds_from"] = median(map(holds_from, runs))
        for share in (0.25, 0.5):
            reached = [[s for s in run if s.games <= share * total][-1] for run in runs]
            key = f"llmfao_{name}_at_{share * 100:.0f}"
            figures[f"{key}_disagrees"] = fmean(shared(each) < TOP for each in reached)
            figures[f"{key}_of_five"] = fmean(map(shared, reached))
    return figures


def _rows(games: Games, rows: Codes) -> Games:
    rater = None if games.rater is None else games.rater[rows]
    return Games(
        games.first[rows], games.second[rows], games.points[rows], games.prompt[rows], rater
    )


def _source(games: Games, k: int, rng: np.random.Generator) -> crowd.Source:
    """A pair can be asked for only as often as the crowd really judged it."""
    cell = np.minimum(games.first, games.second) * k + np.maximum(games.first, games.second)
    queues = {pair: rng.permutation(rows) for pair, rows in groups(cell).items()}

    def play(first: Codes, second: Codes, turn: Codes) -> Games:
        rows = [queues[pair][n] for pair, n in zip(first * k + second, turn, strict=True)]
        return _rows(games, np.array(rows))

    wins = games.wins(k)
    return crowd.Source(wins + wins.T, play)
