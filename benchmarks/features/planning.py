"""Plans, looks, the best-system search and model judges. The size is prompts, of five systems."""

import asyncio
import csv
import json
import re
from random import Random
from typing import Any

from benchmarks._chat import ChatServer, Request
from benchmarks._crowd import Page, Tally, take_part
from benchmarks._studies import CRITERIA, SYSTEMS, stories
from benchmarks.features._desk import Desk, by_size, expect, open_desk

WORDS = 40
SAMPLE = 30
SEATS = 10
PAIRS = 10


def run(*, quick: bool) -> dict[str, object]:
    def measure(prompts: int) -> Desk:
        with (
            ChatServer(_rate) as model,
            open_desk(EVALSUITE_GENERATORS=model.model, EVALSUITE_MODEL_KEY="") as desk,
        ):
            _stop_live(desk, prompts)
            _search(desk, prompts)
            _plan(desk, prompts)
            _judge(desk, prompts, model)
        return desk

    return by_size(measure, small=60, large=None if quick else 700)


def _create(desk: Desk, name: str, prompts: int, **spec: object) -> None:
    desk.home.write_study(name, prompts=prompts, words=WORDS, judges=1, seed=1, **spec)
    names = {"spec": f"{name}.yaml", "outputs": f"{name}.csv"}
    files = {key: (file, (desk.home.folder / file).read_bytes()) for key, file in names.items()}
    desk.api.post("studies", files=files)


def _stop_live(desk: Desk, prompts: int) -> None:
    """Simulated raters go on over HTTP until the server's own look turns them away."""
    _create(desk, "live", prompts, kind="pairwise", stopping=True, pages_per_rater=5)
    with desk.timing("open_with_rule", "api"):
        entry_path = desk.api.post("studies/live/open").json()["entry_path"]
    made = (texts for _, texts in stories(prompts, words=WORDS))
    system_of = {text: system for texts in made for system, text in texts.items()}
    port, tally = desk.api.base_url.port or 0, Tally([], [])

    def choose(page: Page) -> dict[str, str]:
        left, right = (system_of[text] for text in page.texts[1:])
        side = "left" if left < right else "right"
        answers = {name: side if "choice" in name else "4" for name in page.options}
        return answers | {"check": "true"}

    async def seat() -> None:
        # Slowly enough that a stage lasts a few seconds at any size.
        while await take_part(port, entry_path, choose, tally, think=lambda: 10 / prompts):
            pass

    async def crowd() -> None:
        await asyncio.gather(*(seat() for _ in range(SEATS)))

    asyncio.run(crowd())
    desk.seconds["slowest_page_beside_looks.rater"] = max(tally.waits)
    status = desk.api.get("studies/live").json()
    expect(len(tally.saved) == status["valid"] == status["slots"] < PAIRS * prompts, status)
    _read_looks(desk, "looks", "live", saying=f"{PAIRS * len(CRITERIA)} settled")


def _search(desk: Desk, prompts: int) -> None:
    _create(desk, "search", prompts, kind="pairwise", find_best=True)
    status = json.loads(desk.command("simulate_search", "study", "simulate", "search", "--json"))
    # With few prompts the pages can run out first.
    conclusion = f"{status['planted_ranking'][0]} (is best|leads)"
    _read_looks(desk, "search_standing", "search-simulated", saying=conclusion)


def _read_looks(desk: Desk, feature: str, study: str, *, saying: str) -> None:
    shown = [desk.command(feature, "looks", study)]
    for interface, client in (("panel", desk.browser), ("api", desk.api)):
        path = f"studies/{study}/looks{'/' * (interface == 'panel')}"
        with desk.timing(feature, interface):
            shown.append(client.get(path).text)
    expect(all(re.search(saying, text) for text in shown), shown[0])


def _plan(desk: Desk, prompts: int) -> None:
    _create(desk, "draft", prompts, kind="pairwise")
    for feature, pilot in {"plan": "", "plan_from_pilot": "search-simulated"}.items():
        options = ["--win-rate", 0.6, *(["--pilot", pilot] if pilot else []), "--json"]
        plan = json.loads(desk.command(feature, "power", "draft", *options))
        with desk.timing(feature, "api"):
            of = {"of": "draft", "pilot": pilot}
            same = desk.api.post("plans", params=of, json={"win_rate": 0.6}).json()
        with desk.timing(feature, "panel"):
            page = desk.submit("/studies/draft/plan/", data={"win_rate": 0.6, "pilot": pilot})
        pages = f">{plan['recommended']['expected_pages']:,}<"
        expect(same == plan and pages in page.text, plan)


def _rate(request: Request) -> str:
    asked = request["messages"][-1]["content"]
    rng = Random(len(asked))
    return "\n".join(f"{text}: {rng.randint(1, 5)}" for text in re.findall(r"(\w): <num", asked))


def _judge(desk: Desk, prompts: int, model: ChatServer) -> None:
    _create(desk, "judged", prompts, sample=SAMPLE)
    desk.home.run("study", "simulate", "judged")
    study, scores = "judged-simulated", prompts * len(SYSTEMS) * len(CRITERIA)
    page, api = f"/studies/{study}/models/", f"studies/{study}/model-"

    desk.command("judge_run", "judge", "run", study, "--model", model.model)
    with desk.timing("judge_run", "panel"):
        desk.submit(f"{page}run/", data={"model": model.model})
        desk.finish_jobs()
    with desk.timing("judge_run", "api"):
        desk.api.post(f"{api}judges", json={"model": model.model})
        desk.finish_jobs()
    expect(len(model.requests) == 3 * 2 * prompts * len(CRITERIA), "asking in both orders")

    file, rng = desk.home.folder / "model.csv", Random(0)
    with file.open("w", encoding="utf-8", newline="") as target:
        rows = csv.writer(target)
        rows.writerow(["prompt", "system", *CRITERIA])
        for prompt, texts in stories(prompts, words=WORDS):
            rows.writerows([prompt, name, *rng.choices(range(1, 6), k=2)] for name in texts)
    upload = file.name, file.read_bytes()
    desk.command("judge_import", "judge", "import", study, file, "--model", "cli")
    with desk.timing("judge_import", "panel"):
        desk.submit(page, data={"model": "panel"}, files={"ratings": upload})
    with desk.timing("judge_import", "api"):
        desk.api.post(f"{api}ratings", data={"model": "api"}, files={"files": upload})

    listed: Any = json.loads(desk.command("judge_list", "judge", "list", study, "--json"))
    with desk.timing("judge_list", "api"):
        expect(desk.api.get(f"{api}judges").json() == listed, listed)
    counts = {judge["model"]: judge["ratings"] for judge in listed["judges"]}
    expect(counts == {"api": scores, "cli": scores, "panel": scores, "toy": 2 * scores}, counts)

    report = json.loads(desk.command("report_with_judges", "report", study, "--json"))
    combined = report["model_judges"][-1]["estimates"][0]
    expect((combined["human_prompts"], combined["prompts"]) == (SAMPLE, prompts), combined)
