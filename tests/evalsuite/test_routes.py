"""Walk every URL and API route as people who should be kept out, wholly or in part."""

import re
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count

import pytest
from django.contrib.auth.models import User
from django.core.exceptions import ImproperlyConfigured
from django.db import connection, models, transaction
from django.test import Client, RequestFactory
from django.urls import URLResolver, get_resolver, path
from django.utils import timezone

from evalsuite.core.models import Job
from surveys.models import Study
from surveys.panel.frame import endpoint, page
from surveys.panel.frame.access import Rule
from surveys.panel.frame.endpoints import ENDPOINTS
from surveys.panel.frame.pages import PAGES
from surveys.raters import invite, rater_path
from tests.factories import Person, make_study, outputs_frame
from tests.researchers import Researcher

# Each of these has tests of its own. A route that anyone may reach is added here on purpose.
PUBLIC = {"login", "health"}
PUBLIC_NAMESPACES = {"rater", "recruiters"}
API_DOCS = {"openapi-json", "openapi-view", "api-root"}
SECRET = "confidential"
WRITE = re.compile(r'\s*(?:INSERT INTO|UPDATE|DELETE FROM) "?(\w+)')
# Signing in and using a token leave a note, which is no change to anyone's study.
NOTES = {"django_session", "accounts_apitoken"}
# A viewer may ask for a report. It is stored, and so is the fact that results were seen.
REPORTING = {"analysis_storedreport", "core_job", "savings_event"}


@dataclass
class Route:
    pattern: str
    rule: Rule
    methods: tuple[str, ...]

    @property
    def names(self):
        return re.findall(r"[<{](?:\w+:)?(\w+)[>}]", self.pattern)

    @property
    def names_something(self):
        return "study" in self.names or bool(self.rule.objects)

    def url(self, study, rows):
        values = {"study": study.name} | {name: row.pk for name, row in rows.items()}
        return "/" + re.sub(
            r"[<{](?:\w+:)?(\w+)[>}]", lambda part: str(values.get(part[1], 1)), self.pattern
        )


def leaves(patterns, prefix="", namespace=None):
    for pattern in patterns:
        if isinstance(pattern, URLResolver):
            inner = namespace or pattern.namespace
            yield from leaves(pattern.url_patterns, prefix + str(pattern.pattern), inner)
        else:
            yield prefix + str(pattern.pattern), namespace, pattern


def without_a_rule(patterns):
    found = list(leaves(patterns))
    declared = {id(pattern): rule for pattern, rule in PAGES.values()}
    api_paths = {"api/" + route.path.replace("{", "<").replace("}", ">") for route in ENDPOINTS}

    def has_rule(route, namespace, pattern):
        if namespace == "api":
            return route in api_paths or pattern.name in API_DOCS
        if namespace in (*PUBLIC_NAMESPACES, "admin") or pattern.name in PUBLIC:
            return True
        return id(pattern) in declared and not declared[id(pattern)].public

    return [leaf[0] for leaf in found if not has_rule(*leaf)]


def routes():
    assert get_resolver().reverse_dict
    pages = [Route(str(p.pattern), rule, ("GET", "POST")) for p, rule in PAGES.values()]
    api = [Route(f"api/{e.path}", e.rule, (e.method,)) for e in ENDPOINTS]
    return [route for route in pages + api if not route.rule.public and route.pattern != "logout/"]


_numbers = count(1)


def sample(model, study, owner):
    """A row of any model that belongs to this study or owner, so that new apps need no fixture."""
    if model in (Study, User):
        return study if model is Study else owner
    names = {field.attname for field in model._meta.fields}
    if "study_id" in names and (row := model.objects.filter(study_id=study.pk).first()):
        return row
    values = {}
    for field in model._meta.fields:
        if field.attname == "study_id":
            values["study_id"] = study.pk
        elif field.is_relation and (not field.null or field.name == "owner"):
            values[field.name] = sample(field.related_model, study, owner)
        elif field.primary_key or field.null or field.has_default():
            continue
        elif isinstance(field, models.CharField | models.TextField):
            text = field.choices[0][0] if field.choices else f"{SECRET}{next(_numbers)}"
            values[field.name] = text[: field.max_length]
        else:
            others = {models.JSONField: {}, models.DateTimeField: timezone.now()}
            values[field.name] = others.get(type(field), 1)
    return model.objects.create(**values)


class World:
    """A study with work in it, and a row for each id that any route takes."""

    def __init__(self):
        self.owner = Researcher("owner")
        frame = outputs_frame(checks=True).replace("Prompt|Story", SECRET, regex=True)
        self.study = make_study(name=f"{SECRET}-study", frame=frame, owner=self.owner.user)
        self.rater = Person(self.study).rate_all().rater
        self.invited = invite(self.study, labels=[SECRET])[0]
        Job.objects.create(title=SECRET, study_id=self.study.pk)
        Job.objects.create(title=SECRET, owner=self.owner.user)
        self.routes, self._rows = routes(), {}
        for route in self.routes:
            self.rows(route)

    def rows(self, route):
        wanted = {n: m[0] if isinstance(m, tuple) else m for n, m in route.rule.objects.items()}
        for model in set(wanted.values()) - set(self._rows):
            self._rows[model] = sample(model, self.study, self.owner.user)
        return {name: self._rows[model] for name, model in wanted.items()}

    def walk(self, client, *, study=None, only=lambda route: True, may_write=frozenset()):
        """Yield each route's response, having checked that the request changed nothing."""
        for route in filter(only, self.routes):
            url = route.url(study or self.study, self.rows(route))
            for method in route.methods:
                with writes() as changed:
                    response = client.generic(method, url)
                # Anyone who is signed in may make things of their own.
                if method == "GET" or route.names_something:
                    assert changed <= may_write, f"{method} {url}"
                yield route, f"{method} {url}", response


@contextmanager
def writes():
    seen = set()

    def watch(execute, sql, params, many, context):
        if (write := WRITE.match(sql)) and write[1] not in NOTES:
            seen.add(write[1])
        return execute(sql, params, many, context)

    with transaction.atomic(), connection.execute_wrapper(watch):
        yield seen
        transaction.set_rollback(True)


def body(response):
    content = response.getvalue().decode(errors="replace")
    # A page may repeat the address that was asked for.
    return content.replace(response.wsgi_request.path, "")


@pytest.fixture
def world(db):
    return World()


def test_every_route_has_a_rule():
    assert without_a_rule(get_resolver().url_patterns) == []


def test_a_route_without_a_rule_is_noticed():
    added = [*get_resolver().url_patterns, path("backdoor/", lambda request: None, name="studies")]

    assert without_a_rule(added) == ["backdoor/"]


def test_an_id_that_no_rule_covers_cannot_be_declared():
    with pytest.raises(ImproperlyConfigured, match="rater"):
        page("studies/<study>/x/<int:rater>/")
    with pytest.raises(ImproperlyConfigured, match="rater"):
        endpoint("GET", "studies/{study}/x/{rater}")


def test_the_walk_uses_addresses_that_let_their_owner_in(world):
    for route in world.routes:
        request = RequestFactory().post("/")
        request.user = world.owner.user
        rows = world.rows(route)
        arguments = {name: row.pk for name, row in rows.items()}
        arguments |= {"study": world.study.name} if "study" in route.names else {}
        assert get_resolver().resolve(route.url(world.study, rows))
        if not route.rule.superuser:
            assert route.rule.admit(request, arguments).items() >= rows.items(), route.pattern


@pytest.mark.parametrize("who", ["stranger", "rater"])
def test_strangers_and_raters_get_only_the_login_page(world, who):
    client = Client()
    if who == "rater":
        own_page = rater_path(world.rater)
        client = Client(headers={"Authorization": f"Bearer {own_page.split('/')[2]}"})
        assert client.get(own_page).status_code == 200

    for route, call, response in world.walk(client):
        if route.pattern.startswith("api/"):
            assert response.status_code == 401, call
        else:
            assert response.status_code == 302 and response.url.startswith("/login/"), call
    for url in ("/api/docs", "/api/openapi.json", "/admin/", "/admin/surveys/judgment/"):
        assert client.get(url, follow=True).resolver_match.url_name == "login", url


def test_the_owner_of_another_study_sees_nothing_of_this_one(world):
    other = Researcher("other")
    make_study(name="theirs", owner=other.user)

    for route, call, response in world.walk(other):
        if route.rule.superuser:
            assert response.status_code == 403, call
        elif route.names_something:
            assert response.status_code == 404, call
        assert response.status_code < 500 and SECRET not in body(response), call


def test_ids_of_another_study_are_refused_under_ones_own(world):
    other = Researcher("other")
    theirs = make_study(name="theirs", owner=other.user)

    def in_a_study(route):
        return "study" in route.names and route.rule.objects

    refusals = [r.status_code for *_, r in world.walk(other, study=theirs, only=in_a_study)]
    assert len(refusals) > 10 and set(refusals) == {404}


def test_a_viewer_changes_nothing_and_gets_no_link_to_rate_with(world):
    # Rows that `sample` made up are not fit to be shown, which is no matter here.
    viewer = Researcher("viewer", study=world.study, role="viewer", raise_request_exception=False)

    seen = 0
    for route, call, response in world.walk(viewer, may_write=REPORTING):
        asks_for_report = route.pattern.rstrip("/").endswith("/reports")
        if route.names_something and not call.startswith("GET") and not asks_for_report:
            assert response.status_code in (403, 404), call
        for key in (world.study.key, world.rater.key, world.invited.key):
            assert key not in body(response), call
        seen += response.status_code == 200 and SECRET in body(response)
    assert seen > 10


def test_only_owners_share_delete_and_erase(world):
    editor, base = Researcher("editor", study=world.study, role="editor"), world.study.name

    for url in ("team/", "delete/", f"raters/{world.rater.pk}/erase/"):
        assert editor.post(f"/studies/{base}/{url}").status_code == 403
    assert editor.delete(f"/api/studies/{base}").status_code == 403
    assert editor.post(f"/api/studies/{base}/raters/{world.rater.pk}/erase").status_code == 403
    assert editor.post(f"/api/studies/{base}/pause").json()["state"] == "paused"


def test_the_admin_is_for_administrators_and_cannot_alter_judgments(world):
    judgment = world.study.judgments.first()
    admin_urls = [
        "/" + re.sub(r"<[^>]+>", "1", route)
        for route, namespace, _ in leaves(get_resolver().url_patterns)
        if namespace == "admin" and "(?P" not in route and "logout" not in route
    ]
    User.objects.filter(username="owner").update(is_staff=True)
    for url in admin_urls:
        assert world.owner.get(url, follow=True).status_code == 403, url

    admin, rows = Researcher("root", admin=True), "/admin/surveys/judgment/"
    for url in ("/admin/", rows, f"{rows}{judgment.pk}/change/", "/admin/auth/user/add/"):
        assert admin.get(url).status_code == 200, url
    with writes() as changed:
        for url in (f"{rows}add/", f"{rows}{judgment.pk}/change/", f"{rows}{judgment.pk}/delete/"):
            assert admin.post(url, {"post": "yes"}).status_code == 403, url
        assert admin.post(f"/admin/surveys/study/{world.study.pk}/delete/").status_code == 403
        admin.post(rows, {"action": "delete_selected", "_selected_action": judgment.pk, "post": 1})
    assert changed == set()


def test_loading_the_routes_loads_no_heavy_library():
    script = (
        "import sys, django; django.setup(); import evalsuite.panel_urls;"
        "print(*{'pandas', 'scipy', 'numba', 'torch', 'spacy', 'plotly', 'boto3'} & {*sys.modules})"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)

    assert (done.returncode, done.stdout.strip()) == (0, ""), done.stderr
