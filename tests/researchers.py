"""Researchers for tests of the panel and the API, and a way to fill in a page's form."""

import os

from bs4 import BeautifulSoup
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test import Client

from evalsuite.accounts.tokens import issue_token


class Researcher(Client):
    """A client that is signed in, and sends its token to the API."""

    def __init__(self, name="ada", *, study=None, role="owner", admin=False, **options):
        self.user = User.objects.create(username=name, is_superuser=admin)
        token = issue_token(self.user, label="tests")
        super().__init__(headers={"Authorization": f"Bearer {token}"}, **options)
        self.force_login(self.user, "django.contrib.auth.backends.ModelBackend")
        if study:
            study.memberships.create(user=self.user, role=role)

    def send(self, path, body=None):
        return self.post(path, body or {}, content_type="application/json")

    def submit(self, path, *, having=None, shown=None, **changes):
        """Send the page's form as a browser would, with some fields changed or, by None, unset.

        `having` names a field or button of the form, where the page has several. `shown` is the
        page as it was loaded earlier.
        """
        forms = soup(shown or self.get(path)).select("main form[method=post]")
        form = next(f for f in forms if not having or f.select(f'[name="{having}"]'))
        values = {}
        for field in form.select("input[name], textarea[name], select[name]"):
            if field.name == "select":
                value = (field.select("[selected]") or field.select("option"))[0]["value"]
            elif field.name == "textarea":
                value = field.text.removeprefix("\n").replace("\n", "\r\n")
            elif field.get("type") in ("checkbox", "radio"):
                value = field.get("value", "on") if field.has_attr("checked") else None
            else:
                value = field.get("value", "").replace(
                    "\n", "\r\n" * (field.get("type") == "hidden")
                )
            if value is not None:
                values.setdefault(field["name"], []).append(value)
        values |= {name.replace("__", "-"): value for name, value in changes.items()}
        sent = {name: value for name, value in values.items() if value is not None}
        return self.post(form.get("action", path), sent, headers={"Referer": path}, follow=True)

    def sign_in(self, page, live_server):
        """Give a Playwright page this researcher's login."""
        cookies = [
            {"name": name, "value": cookie.value, "url": live_server.url}
            for name, cookie in self.cookies.items()
        ]
        page.context.add_cookies(cookies)


def share_database(monkeypatch):
    """Have the processes that a test starts use its database."""
    if connection.vendor == "sqlite":
        monkeypatch.setenv("DATABASE_URL", f"sqlite:///{connection.settings_dict['NAME']}")
    else:
        server = os.environ["DATABASE_URL"].rpartition("/")[0]
        monkeypatch.setenv("DATABASE_URL", f"{server}/{connection.settings_dict['NAME']}")


def soup(response):
    return BeautifulSoup(response.content, "html.parser")


def text(response):
    return " ".join(soup(response).select_one("main").get_text(" ").split())


def upload(content, name="outputs.csv"):
    if hasattr(content, "to_csv"):
        content = content.to_csv(index=False)
    return SimpleUploadedFile(name, content.encode() if isinstance(content, str) else content)
