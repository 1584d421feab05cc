"""How long each panel page takes with 100,000 judgments stored, and how many queries it makes.

Each shape of study is built at two sizes. Pages are found by following links, and are asked for
through Django's whole stack, in this process.
"""

import json
import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from random import Random
from statistics import median, quantiles
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from benchmarks._pages import crawl

if TYPE_CHECKING:
    from django.test import Client

    from surveys.models import Study

JUDGMENTS = 100_000
FEWER_JUDGMENTS = 5_000
PAGES_PER_RATER = 10
SYSTEMS = ("alpha", "beta", "gamma", "delta", "epsilon")
CRITERIA = ("relevance", "quality")
#: Sorted, filtered and searched lists, which no link of the first page leads to.
VARIANTS = (
    "raters/?sort=agreement&page=40",
    "raters/?show=flagged",
    "raters/?q=r12",
    "items/?sort=-disagreement&page=40",
    "items/?show=commented",
    "items/?q=lighthouse+12",
    "checks/?q=12",
)
_SENTENCE = "the lamp went out and Mara climbed the stairs to light it before the boats came"


@dataclass(frozen=True)
class Shape:
    name: str
    kind: str
    prompts: int
    judges: int

    def shrunk(self) -> "Shape":
        key = "prompts" if self.prompts > self.judges else "judges"
        size = getattr(self, key) * FEWER_JUDGMENTS // JUDGMENTS
        return replace(self, name=f"{self.name}-small", **{key: size})


SHAPES = (
    Shape("likert", "likert", prompts=JUDGMENTS // 3 + 1, judges=3),
    Shape("pairwise", "pairwise", prompts=JUDGMENTS // 50, judges=5),
    Shape("crowded", "likert", prompts=20, judges=JUDGMENTS // 20),
)


def run(*, quick: bool) -> dict[str, object]:
    with TemporaryDirectory() as home:
        os.environ["EVALSUITE_HOME"] = home
        os.environ.pop("DATABASE_URL", None)
        from evalsuite.home import prepare

        prepare()
        figures: dict[str, object] = {}
        for shape in SHAPES[:1] if quick else SHAPES:
            figures |= _measure(shape, repeats=3 if quick else 5)
    times = {
        key: ms for key, ms in figures.items() if key.endswith("_ms") and isinstance(ms, float)
    }
    slowest = max(times, key=times.__getitem__)
    growth = [value for key, value in figures.items() if key.endswith("query_growth")]
    return {
        "judgments": JUDGMENTS,
        "pages": len(times),
        "slowest_page": slowest.removesuffix("_ms"),
        "slowest_ms": times[slowest],
        "median_ms": median(times.values()),
        "query_growth": max(value for value in growth if isinstance(value, int)),
        **figures,
    }


def _measure(shape: Shape, *, repeats: int) -> dict[str, object]:
    from analysis.reporting import store_report
    from surveys.review.latest import latest_review

    figures: dict[str, object] = {}
    queries = []
    for sized in (shape.shrunk(), shape):
        study, client = build_study(sized)
        started = time.perf_counter()
        waits = _raters_waits(study, during=partial(latest_review, study, wait=True))
        figures[f"{shape.name}.review_seconds"] = time.perf_counter() - started
        figures[f"{shape.name}.rater_p95_in_review_seconds"] = quantiles(waits, n=20)[-1] / 1000
        store_report(study)
        pages, first_views = _pages(client, study)
        queries.append({name: _queries(client, url) for name, url in pages.items()})
    for name, url in pages.items():
        times = [_milliseconds(client, url) for _ in range(repeats)]
        figures[f"{shape.name}.{name}_ms"] = median(times)
    few, many = queries
    slowest_first = max(first_views, key=first_views.__getitem__)
    figures[f"{shape.name}.slowest_first_view"] = slowest_first
    figures[f"{shape.name}.slowest_first_view_seconds"] = first_views[slowest_first]
    figures[f"{shape.name}.most_queries"] = max(many.values())
    figures[f"{shape.name}.query_growth"] = max(many[name] - few[name] for name in many)
    return figures


def _raters_waits(study: "Study", *, during: Callable[[], object]) -> list[float]:
    """The milliseconds that a rater's page takes, again and again while the same process works."""
    from django.test import Client

    from surveys.raters import rater_path

    client, waits = Client(headers={"Host": "localhost"}), []
    path = rater_path(study.raters.earliest("pk"))
    if client.get(path).status_code != 200:
        raise RuntimeError(f"{path} was not served")
    with ThreadPoolExecutor() as threads:
        work = threads.submit(during)
        while not work.done():
            time.sleep(0.02)
            waits.append(_milliseconds(client, path))
    work.result()
    return waits


def _pages(client: "Client", study: "Study") -> tuple[dict[str, str], dict[str, float]]:
    """The address of each page, and the seconds that its first view took."""
    urls, seconds = {end: f"/studies/{study.name}/{end}" for end in VARIANTS}, {}
    for url, response, taken in crawl(client, "/"):
        if response.status_code != 200:
            raise RuntimeError(f"{url} answered {response.status_code}")
        name = response.resolver_match.view_name
        urls[name], seconds[name] = url, taken
    return urls, seconds


def _milliseconds(client: "Client", url: str) -> float:
    started = time.perf_counter()
    client.get(url)
    return 1000 * (time.perf_counter() - started)


def _queries(client: "Client", url: str) -> int:
    from django.db import connection
    from django.test.utils import CaptureQueriesContext

    with CaptureQueriesContext(connection) as made:
        client.get(url)
    return len(made)


def build_study(shape: Shape) -> "tuple[Study, Client]":
    """A full study of made-up judgments, and its owner, signed in."""
    from django.contrib.auth.models import User
    from django.db import transaction
    from django.test import Client

    from surveys.material import NewOutput, NewPrompt
    from surveys.models import Study
    from surveys.spec import StudySpec
    from surveys.studies import change_state, create_study

    rng, owner = Random(0), User.objects.create(username=shape.name)
    texts = [" ".join(rng.choices(_SENTENCE.split(), k=100)) for _ in range(100)]
    prompts = [
        NewPrompt(
            f"p{number}",
            f"A story about lighthouse {number}",
            [NewOutput(system, rng.choice(texts)) for system in SYSTEMS],
            check=(f"The prompt names lighthouse {number}.", True),
        )
        for number in range(shape.prompts)
    ]
    keys = {"name": shape.name, "kind": shape.kind, "judges": shape.judges, "criteria": CRITERIA}
    study = create_study(spec=StudySpec.model_validate(keys), outputs=prompts, owner=owner)
    change_state(study, Study.State.OPEN)
    with transaction.atomic():
        _fill(study, rng)
    client = Client(headers={"Host": "localhost", "Accept-Encoding": "gzip"})
    client.force_login(owner, "django.contrib.auth.backends.ModelBackend")
    return study, client


def _fill(study: "Study", rng: Random) -> None:
    from evalsuite.core.bulk import insert_rows
    from surveys.models import Judgment, Rater, Slot

    fields = ("pk", "item_id", "shown", "item__prompt__attention_check")
    slots = list(study.slots.order_by("item_id").values_list(*fields))
    people = range(len(slots) // PAGES_PER_RATER)
    rows = ((study.pk, f"k{n}", f"r{n}", "finished", PAGES_PER_RATER) for n in people)
    insert_rows(Rater, ["study_id", "key", "name", "stage", "pages_done"], rows)
    raters = list(study.raters.values_list("pk", flat=True))

    def answer() -> object:
        if study.spec.kind == "likert":
            return [rng.randint(1, 5) for _ in SYSTEMS]
        return {"preference": rng.randint(-1, 1), "confidence": rng.randint(1, 5)}

    # An item's slots are neighbours, so they go to different raters. They arrive in no order.
    dealt = [(raters[turn % len(raters)], *slot) for turn, slot in enumerate(slots)]
    rng.shuffle(dealt)
    judgments = (
        (
            *(study.pk, rater, slot, item, json.dumps(shown), check, True),
            json.dumps({name: answer() for name in CRITERIA}),
            rng.lognormvariate(4, 0.5),
            "The ending is abrupt." if rng.random() < 0.03 else "",
        )
        for rater, slot, item, shown, check in dealt
    )
    columns = "study_id rater_id slot_id item_id shown attention_check_id check_answer answers"
    insert_rows(Judgment, [*columns.split(), "seconds", "comment"], judgments)
    study.slots.update(state=Slot.State.FILLED)
