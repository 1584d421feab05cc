"""Make, run and manage a study. The size is its prompts, each with five outputs and a check."""

import csv
import json
from collections.abc import Callable
from typing import Any

from bs4 import BeautifulSoup

from benchmarks._services import wait_until
from benchmarks._studies import SYSTEMS
from benchmarks.features._desk import Desk, at_sizes, expect_equal

SMALL = 10
WORDS = 60
#: Each interface works on a study of its own, which has the interface's name.
INTERFACES = ("cli", "panel", "api")


def run(*, quick: bool) -> dict[str, object]:
    return at_sizes(_measure, small=SMALL, large=100 if quick else 3000)


def _measure(desk: Desk, prompts: int) -> None:
    for step in (_create, _edit, _extend, _copy, _open, _invite, _follow):
        step(desk, prompts)
    if prompts == SMALL:
        _accounts(desk)


def _count(desk: Desk, table: str, study: str, where: str = "true") -> int:
    of_study = f"study_id = (SELECT id FROM surveys_study WHERE name = '{study}')"
    statement: Any = f"SELECT count(*) FROM surveys_{table} WHERE {of_study} AND {where}"
    return int(desk.home.query(statement)[0][0])


def _each(desk: Desk, table: str, wanted: int, *, suffix: str = "") -> None:
    expect_equal([_count(desk, table, name + suffix) for name in INTERFACES], [wanted] * 3)


def _file(desk: Desk, name: str) -> tuple[str, bytes]:
    return name, (desk.home.folder / name).read_bytes()


def _panel(desk: Desk, feature: str, path: str, **request: Any) -> str:
    """Time a form until it shows its result, whether or not that takes a job. Returns that page."""
    with desk.timing(feature, "panel"):
        shown = desk.submit(path, **request)
        if shown.url.path.startswith("/jobs/"):
            desk.finish_jobs()
            shown = desk.browser.get(
                desk.api.get(shown.url.path.strip("/")).json()["result"]["path"]
            )
    return shown.text


def _api(desk: Desk, feature: str, method: str, path: str, **request: Any) -> Any:
    with desk.timing(feature, "api"):
        response = desk.api.request(method, path, **request)
    return response.content and response.json()


def _create(desk: Desk, prompts: int) -> None:
    for name in INTERFACES:
        desk.home.write_study(name, prompts=prompts, words=WORDS, judges=1)
    expect_equal("Wrote study.yaml" in desk.command("init", "study", "init", "cli.csv"), True)
    columns = _panel(desk, "init", "/new/", files={"outputs": _file(desk, "panel.csv")})
    expect_equal(f"for {prompts:,} prompts" in columns, True)

    desk.command("create", "study", "create", "cli.yaml")
    files = {"spec": _file(desk, "panel.yaml"), "outputs": _file(desk, "panel.csv")}
    _panel(desk, "create", "/new/", files=files)
    files = {"spec": _file(desk, "api.yaml"), "outputs": _file(desk, "api.csv")}
    _api(desk, "create", "POST", "studies", files=files)
    _each(desk, "output", prompts * len(SYSTEMS))


def _edit(desk: Desk, prompts: int) -> None:
    def save_spec(feature: str, change: Callable[[str], str]) -> None:
        path = "/studies/panel/spec/"
        form = BeautifulSoup(desk.browser.get(path).text, "html.parser")
        hidden = {str(field["name"]): field["value"] for field in form.select("[type=hidden]")}
        text = change(desk.api.get("studies/panel/spec").text)
        _panel(desk, feature, path, data=hidden | {"text": text})

    save_spec("reword", lambda text: f"{text}instructions: Ignore the spelling.\n")
    expect_equal("Ignore the spelling" in desk.api.get("studies/panel/spec").text, True)
    save_spec("redesign", lambda text: f"{text}systems: {SYSTEMS[1:]}\n")
    expect_equal(_count(desk, "output", "panel"), prompts * len(SYSTEMS[1:]))
    check = {"statement0": "It is a poem.", "answer0": "false"}
    _panel(desk, "write_checks", "/studies/panel/write-checks/", data=check)
    expect_equal(_count(desk, "check", "panel", "NOT answer"), 1)


def _extend(desk: Desk, prompts: int) -> None:
    with (
        (desk.home.folder / "cli.csv").open(encoding="utf-8", newline="") as source,
        (desk.home.folder / "more.csv").open("w", encoding="utf-8", newline="") as target,
    ):
        header, *rows = csv.reader(source)
        csv.writer(target).writerows([header, *([f"More: {row[0]}", *row[1:]] for row in rows)])
    files, settings = {"outputs": _file(desk, "more.csv")}, "/studies/panel/settings/"
    for name in INTERFACES:
        desk.api.post(f"studies/{name}/clone", json={"name": f"{name}-first"})

    desk.command("add_prompts", "study", "extend", "cli", "--outputs", "more.csv")
    _panel(desk, "add_prompts", settings, data={"prompts": ""}, files=files)
    _api(desk, "add_prompts", "POST", "studies/api/prompts", files=files)
    _each(desk, "prompt", 2 * prompts)

    desk.command("add_judges", "study", "extend", "cli", "--judges", 2)
    _panel(desk, "add_judges", settings, data={"judges": 1, "count": 2})
    _api(desk, "add_judges", "POST", "studies/api/judges", json={"count": 2})
    _each(desk, "slot", 6 * prompts)


def _copy(desk: Desk, prompts: int) -> None:
    desk.command("clone", "study", "clone", "cli", "cli-copy")
    _panel(desk, "clone", "/studies/panel/settings/", data={"clone": "", "name": "panel-copy"})
    _api(desk, "clone", "POST", "studies/api/clone", json={"name": "api-copy"})
    _each(desk, "slot", 6 * prompts, suffix="-copy")

    desk.command("delete", "study", "delete", "cli-copy")
    _panel(desk, "delete", "/studies/panel-copy/delete/")
    _api(desk, "delete", "DELETE", "studies/api-copy")
    expect_equal(desk.home.query("SELECT name FROM surveys_study WHERE name LIKE '%-copy'"), [])

    desk.command("pilot", "study", "pilot", "cli")
    _panel(desk, "pilot", "/studies/panel/pilot/")
    _panel(desk, "preview", "/studies/panel/preview/")
    copies = ("cli-pilot", "panel-pilot", "panel-preview")
    expect_equal([_count(desk, "item", name) for name in copies], [2 * prompts, 2 * prompts, 3])


def _open(desk: Desk, prompts: int) -> None:
    desk.command("open", "study", "open", "cli")
    _panel(desk, "open", "/studies/panel/state/", data={"state": "open"})
    _api(desk, "open", "POST", "studies/api/open")
    expect_equal({desk.api.get(f"studies/{name}").json()["state"] for name in INTERFACES}, {"open"})


def _invite(desk: Desk, prompts: int) -> None:
    people = [f"Seat {number}" for number in range(prompts // 2)]
    desk.command("invite", "study", "invite", "cli", *people)
    _panel(desk, "invite", "/studies/panel/invitations/", data={"people": "\n".join(people)})
    _api(desk, "invite", "POST", "studies/api/invitations", json={"people": people})
    _each(desk, "rater", len(people))


def _follow(desk: Desk, prompts: int) -> None:
    """Simulate raters, and then read and act on what they did."""
    desk.command("simulate", "study", "simulate", "cli-first")
    _panel(desk, "simulate", "/studies/panel-first/simulate/")
    name = "panel-first-simulated"
    status = json.loads(desk.command("status", "study", "status", "cli-first-simulated", "--json"))
    expect_equal(status["valid"], prompts)
    expect_equal(_api(desk, "status", "GET", f"studies/{name}")["valid"], prompts)
    _view(desk, "status", f"/studies/{name}/", showing="Time on a page")

    expect_equal(name in desk.command("list", "study", "list"), True)
    _view(desk, "list", "/", showing=name)
    expect_equal(name in str(_api(desk, "list", "GET", "studies")), True)
    _view(desk, "jobs", "/jobs/", showing="Simulate raters")
    expect_equal(_api(desk, "jobs", "GET", "jobs")["jobs"][0]["state"], "done")

    listed = _api(desk, "raters", "GET", "studies/cli-first-simulated/raters?sort=-pages")
    _view(desk, "raters", f"/studies/{name}/raters/", showing="simulated-")
    _view(desk, "items", f"/studies/{name}/items/?sort=-disagreement", showing="Prompt")

    rater = next(row for row in listed["raters"] if row["state"] == "finished")
    study, reason = "cli-first-simulated", {"reason": "A trial"}
    path = f"studies/{study}/raters/{rater['id']}"
    for verb, barred in (("exclude", 1), ("restore", 0)):
        for interface in INTERFACES:
            # Each interface starts from the same state, so that it has the same work to do.
            desk.api.post(f"{path}/{'restore' if barred else 'exclude'}", json=reason)
            if interface == "cli":
                desk.command(verb, "study", verb, study, rater["name"], "--reason", "A trial")
            elif interface == "panel":
                _panel(desk, verb, f"/{path}/", data=reason | {"decision": verb})
            else:
                _api(desk, verb, "POST", f"{path}/{verb}", json=reason)
            expect_equal(
                _count(desk, "rater", study, f"id = {rater['id']} AND barred != ''"), barred
            )


def _view(desk: Desk, feature: str, path: str, *, showing: str) -> None:
    """Time a page until it has its measures, which a large study's first view lacks."""
    with desk.timing(feature, "panel"):
        wait_until(lambda: 'id="updating"' not in desk.browser.get(path).text, what=path)
    expect_equal(showing in desk.browser.get(path).text, True)


def _accounts(desk: Desk) -> None:
    desk.command("add_user", "user", "add", "kim")
    _panel(desk, "add_user", "/accounts/", data={"name": "noor"})
    expect_equal(len(desk.home.query("SELECT id FROM auth_user")), 3)

    desk.command("add_token", "token", "add", "kim")
    _panel(desk, "add_token", "/account/", data={"label": "laptop"})
    live = "SELECT id FROM accounts_apitoken WHERE revoked_at IS NULL ORDER BY id"
    desks, (first,), (second,) = desk.home.query(live)
    desk.command("revoke_token", "token", "revoke", first)
    _panel(desk, "revoke_token", f"/account/tokens/{second}/revoke/")
    expect_equal(desk.home.query(live), [desks])
