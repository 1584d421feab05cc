"""Hire, review and pay 30 and 2,100 simulated raters on the stand-ins, a third by each interface.

The times of `sync`, `approve`, `bonus` and `top_up` are for that third, and last until the
stand-in has paid. The panel only records them, for the scheduler's next tick: `sync.panel` waits
for that, and its other times are those of the request. `publish` is on MTurk, which takes a HIT
for every nine raters. `rehearse` and `confirm` have a third as many raters.
"""

import json
import os
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any
from unittest import mock

import httpx

from benchmarks._crowd import Page
from benchmarks._services import wait_until
from benchmarks._studies import careful, scratch_home
from benchmarks.features._desk import Desk, by_size, expect, open_desk
from evalsuite.home import set_up_django
from surveys.recruiters.calls import STAND_IN_CREDENTIAL

if TYPE_CHECKING:
    from surveys.recruiters.mturk.stand_in import MTurkStandIn
    from surveys.recruiters.stand_in import StandIn

INTERFACES = ("cli", "panel", "api")
JUDGES = 3
BUDGET = 100_000
CREDENTIALS = (
    "PROLIFIC_API_TOKEN",
    "PROLIFIC_PROJECT_ID",
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
)


def run(*, quick: bool) -> dict[str, object]:
    # The stand-ins read Django's clock, and its settings must not make the user's own home.
    with scratch_home() as home, mock.patch.dict(os.environ, home.env):
        set_up_django()
    from surveys.recruiters.mturk.stand_in import MTurkStandIn
    from surveys.recruiters.prolific.stand_in import ProlificStandIn

    def measure(raters: int) -> Desk:
        with ProlificStandIn() as prolific, MTurkStandIn() as mturk:
            environment = dict.fromkeys(CREDENTIALS, STAND_IN_CREDENTIAL) | {
                "EVALSUITE_PROLIFIC_ENDPOINT": prolific.endpoint,
                "EVALSUITE_MTURK_ENDPOINT": mturk.endpoint,
                "AWS_SESSION_TOKEN": "",
                "AWS_EC2_METADATA_DISABLED": "true",
            }
            with open_desk(**environment) as desk:
                _create(desk, "paid", raters)
                _pay(desk, prolific, raters)
                _look(desk, prolific)
                _create(desk, "third", raters // 3)
                _rehearse(desk)
                _confirm(desk, raters // 3)
                _publish(desk, mturk, raters)
        return desk

    return by_size(measure, small=30, large=None if quick else 2100)


def _create(desk: Desk, name: str, raters: int) -> None:
    """A study in which each of so many raters has one page."""
    shape = {"judges": JUDGES, "pages_per_rater": 1, "prompts": raters // JUDGES, "words": 40}
    desk.home.run("study", "create", desk.home.write_study(name, **shape))


def _hire(desk: Desk, name: str, **terms: object) -> Any:
    wish = {"terms": {"minutes": 10, "budget": BUDGET} | terms, "confirm_cents": 100 * BUDGET}
    return desk.api.post(f"studies/{name}/recruiting", json=wish).json()


def _rate(desk: Desk, platform: "StandIn", count: int) -> None:
    """Every third rater is hasty, and comes up for review. The others are slow, and underpaid."""
    from surveys.recruiters.base import Exit

    turns = []
    with httpx.Client(base_url=desk.browser.base_url, follow_redirects=True, timeout=600) as web:
        for _ in range(count):
            turn = platform.take_place(platform.new_worker())
            assert turn is not None
            page = Page(web.get(httpx.URL(turn.url).raw_path.decode()).text)
            while page.action:
                form = {"Content-Type": "application/x-www-form-urlencoded"}
                sent = web.post(page.action, content=page.body(careful(page)), headers=form)
                page = Page(sent.text)
            turns.append(turn)
    # A sync with nothing to find, so that the scheduler's next one is a minute away.
    desk.api.post("studies/paid/recruiting/sync")
    for number, turn in enumerate(turns):
        platform.hand_in(turn, Exit(), seconds=900 if number % 3 else 10)


def _pay(desk: Desk, platform: "StandIn", raters: int) -> None:
    _hire(desk, "paid", platform="prolific")
    for interface in INTERFACES:
        _rate(desk, platform, raters // len(INTERFACES))
        _pay_wave(desk, platform, interface, raters // len(INTERFACES))


def _pay_wave(desk: Desk, platform: "StandIn", interface: str, size: int) -> None:
    def api(path: str, **body: object) -> Any:
        return desk.api.post(f"studies/paid/{path}", json=body).json()

    def panel(path: str, **fields: object) -> None:
        desk.submit(f"/studies/paid/{path}/", data=fields)

    def cli(command: str, *arguments: object) -> None:
        desk.home.run("crowd", command, "paid", *arguments)

    def paying(feature: str, payments: int, **ways: Callable[[], object]) -> None:
        expected = len(platform.transfers) + payments
        with desk.timing(feature, interface):
            ways[interface]()
            if interface == "api":
                api("recruiting/sync")
            elif feature == "sync":
                wait_until(lambda: len(platform.transfers) >= expected, what="the scheduler")
        api("recruiting/sync")
        expect(len(platform.transfers) == expected, f"{feature}.{interface}")

    hasty = len(range(0, size, 3))
    paying(
        "sync",
        size - hasty,
        cli=partial(cli, "sync"),
        panel=partial(panel, "recruiting/steer"),
        api=lambda: None,
    )
    _review(desk, interface, hasty)
    waiting = desk.home.query("SELECT id FROM recruiters_submission WHERE doubt != ''")
    paying(
        "approve",
        hasty,
        cli=partial(cli, "approve", "--all"),
        panel=partial(panel, "review/approve"),
        api=lambda: [api(f"review/{number}", decision="approve") for (number,) in waiting],
    )
    names = [name for (name,) in desk.home.query("SELECT name FROM surveys_rater ORDER BY id")]
    names = names[-size:]
    paying(
        "bonus",
        size,
        cli=partial(cli, "bonus", *names, "--amount", "0.25", "--reason", "Thanks"),
        panel=partial(
            panel, "payments/bonus", raters=",".join(names), amount=0.25, reason="Thanks"
        ),
        api=partial(api, "bonuses", raters=names, amount_cents=25, reason="Thanks"),
    )
    cents = desk.api.get("studies/paid/recruiting").json()["top_up_cents"]
    paying(
        "top_up",
        size,
        cli=partial(cli, "top-up", "--confirm", f"{cents / 100:.2f}"),
        panel=partial(panel, "payments/top-up", confirm_amount=f"{cents / 100:.2f}"),
        api=partial(api, "top-up", confirm_cents=cents),
    )


def _review(desk: Desk, interface: str, waiting: int) -> None:
    with desk.timing("review", interface):
        if interface == "cli":
            shown = len(desk.home.ask("crowd", "review", "paid")["submissions"]) == waiting
        elif interface == "api":
            shown = desk.api.get("studies/paid/review").json()["count"] == waiting
        else:
            shown = "Took 10 s" in desk.browser.get("/studies/paid/review/").text
    expect(shown, f"review.{interface}")


def _look(desk: Desk, platform: "StandIn") -> None:
    """The figures that each interface shows, against the stand-in's books."""
    # Prolific shows a bonus only at the sync after the one that sent it.
    desk.api.post("studies/paid/recruiting/sync")
    spent, lines = platform.spent_cents, len(platform.transfers)
    for feature, path, key, expected in [
        ("cost", "cost", "raters", lines // 3),
        ("status", "recruiting", "spent_cents", spent),
    ]:
        printed = json.loads(desk.command(feature, "crowd", feature, "paid", "--json"))
        with desk.timing(feature, "api"):
            answered = desk.api.get(f"studies/paid/{path}").json()
        expect(printed[key] == answered[key] == expected, feature)
    with desk.timing("status", "panel"):
        page = desk.browser.get("/studies/paid/recruiting/").text
    expect(f"{spent / 100:,.2f}" in page, "status.panel")

    rows = json.loads(desk.command("ledger", "crowd", "ledger", "paid", "--json"))
    expect(sum(row["amount_cents"] + row["fee_cents"] for row in rows) == spent, "ledger.cli")
    with desk.timing("ledger", "api"):
        expect(desk.api.get("studies/paid/payments").json()["count"] == lines, "ledger.api")
    with desk.timing("ledger", "panel"):
        expect("Top-up" in desk.browser.get("/studies/paid/payments/").text, "ledger.panel")
    with desk.timing("ledger_file", "panel"):
        file = desk.browser.get("/studies/paid/payments/ledger.csv").text
    expect(len(file.splitlines()) == 1 + lines, "ledger_file.panel")


def _rehearse(desk: Desk) -> None:
    with desk.timing("cost", "panel"):
        expect("Reruns" in desk.browser.get("/studies/third/recruiting/").text, "cost.panel")
    with desk.timing("rehearse", "panel"):
        desk.submit("/studies/third/recruiting/rehearse/")
        desk.finish_jobs()
    expect(_filled(desk.api.get("studies/third-simulated").json()), "rehearse.panel")
    facts = json.loads(desk.command("rehearse", "crowd", "rehearse", "third", "--json"))
    expect(_filled(facts) and facts["ledger_cents"] == facts["platform_cents"], "rehearse.cli")


def _filled(pages: dict[str, int]) -> bool:
    """Among hundreds of checks, chance may get a sound one held."""
    return pages["valid"] + pages["held"] == pages["slots"] > 0


def _confirm(desk: Desk, raters: int) -> None:
    address = _hire(desk, "third", platform="connect", link={"completion_code": "DONE"})["address"]
    for interface in "cli", "panel":
        ids = [f"{interface}{number:05}" for number in range(raters // 2)]
        for given in ids:
            query = {"participantId": given}
            desk.browser.get(httpx.URL(address).path, params=query, follow_redirects=False)
        roster = desk.home.folder / "roster.csv"
        roster.write_text("\n".join(["ParticipantId", *ids]))
        with desk.timing("confirm", interface):
            if interface == "cli":
                said = desk.home.run("crowd", "confirm", "third", roster)
            else:
                upload = {"file": (roster.name, roster.read_bytes())}
                said = desk.submit("/studies/third/recruiting/confirm/", files=upload).text
        expect(f"Confirmed {len(ids):,} raters" in said, f"confirm.{interface}")


def _publish(desk: Desk, platform: "MTurkStandIn", raters: int) -> None:
    for number, interface in enumerate(INTERFACES, start=1):
        name = f"by-{interface}"
        desk.api.post("studies/paid/clone", json={"name": name})
        with desk.timing("publish", interface):
            if interface == "cli":
                terms = ["--platform", "mturk", "--budget", BUDGET, "--confirm", BUDGET]
                desk.home.run("crowd", "publish", name, *terms)
            elif interface == "api":
                _hire(desk, name, platform="mturk")
            else:
                form = {"platform": "mturk", "currency": "USD", "budget": BUDGET, "confirm": BUDGET}
                desk.submit(f"/studies/{name}/recruiting/publish/", data=form)
        if interface == "panel":
            desk.api.post(f"studies/{name}/recruiting/sync")
        places = sum(hit.places for hit in platform.hits.values())
        expect(places == number * raters, f"publish.{interface}")
