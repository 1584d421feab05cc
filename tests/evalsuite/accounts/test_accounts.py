import re

import pytest
from django.contrib.auth.models import User
from django.test import Client
from typer.testing import CliRunner

from evalsuite.accounts.models import ApiToken
from evalsuite.accounts.users import add_user, ensure_first_account, reset_password
from evalsuite.cli import accounts, app
from evalsuite.core.errors import InputError
from tests.researchers import Researcher, soup, text

pytestmark = pytest.mark.django_db


def sign_in(name, password, address="127.0.0.1", **more):
    form = {"username": name, "password": password, **more}
    return Client().post("/login/", form, REMOTE_ADDR=address)


def api_status(token):
    return Client().get("/api/studies", headers={"Authorization": f"Bearer {token}"}).status_code


def test_the_first_account_is_made_once():
    name, password = ensure_first_account()

    assert ensure_first_account() is None
    assert User.objects.get().is_superuser
    assert sign_in(name, password, next="//elsewhere.example/").url == "/"


def test_five_wrong_passwords_lock_that_name_at_that_address_until_it_is_reset():
    user, password = add_user("ada")
    for _ in range(5):
        sign_in("ada", "wrong")

    locked = sign_in("ada", password)
    assert locked.status_code == 429 and "Wait 15 minutes" in text(locked)
    assert sign_in("ada", password, address="127.0.0.2").status_code == 302
    assert sign_in("ada", reset_password(user)).status_code == 302


@pytest.mark.parametrize(
    ("name", "password", "cause"),
    [("ADA", None, "already an account"), ("a b", None, "will not do"), ("kim", "short", "short")],
)
def test_a_bad_account_is_not_stored(name, password, cause):
    add_user("ada")

    with pytest.raises(InputError, match=cause):
        add_user(name, password=password)
    assert User.objects.count() == 1


def test_a_token_is_shown_once_stored_hashed_and_revoked():
    ada = Researcher()
    secret = soup(ada.post("/account/", {"label": "laptop"})).select_one("[data-copy]")["data-copy"]
    token = ApiToken.objects.get(label="laptop")

    assert secret not in str(ApiToken.objects.values()) + text(ada.get("/account/"))
    assert api_status(secret) == 200
    ada.post(f"/account/tokens/{token.pk}/revoke/")
    assert api_status(secret) == 401


def test_a_login_alone_does_not_open_the_api_and_forms_need_their_csrf_token():
    ada = Researcher(enforce_csrf_checks=True)

    assert ada.get("/api/studies", headers={"Authorization": ""}).status_code == 401
    assert "This form has expired" in text(ada.post("/account/", {"label": "x"}))


def test_an_administrator_adds_a_researcher_and_switches_them_off():
    root, kim = Researcher("root", admin=True), Researcher("kim")
    password = soup(root.post("/accounts/", {"name": "noor"})).select_one("code").text
    assert sign_in("noor", password).status_code == 302

    root.post(f"/accounts/{kim.user.pk}/active/", {"active": "no"})

    assert (kim.get("/").status_code, kim.get("/api/studies").status_code) == (302, 401)
    assert root.post(f"/accounts/{root.user.pk}/active/").status_code == 400


def test_a_researcher_changes_their_password_and_signs_out(client):
    _, old = add_user("ada")
    client.post("/login/", {"username": "ada", "password": old})
    new = dict.fromkeys(["new_password1", "new_password2"], "a long new phrase")

    changed = client.post("/account/password/", {"old_password": old, **new}, follow=True)
    client.post("/logout/")

    assert "password is changed" in text(changed) and client.get("/").status_code == 302
    assert sign_in("ada", "a long new phrase").status_code == 302


def test_the_commands(monkeypatch):
    monkeypatch.setattr(accounts, "open_home", lambda: None)

    def run(*args, typed=None):
        return CliRunner().invoke(app, args, input=typed, catch_exceptions=False).stdout

    assert sign_in("ada", run("user", "add", "ada", "--admin").split()[-1]).status_code == 302
    run("user", "password", "ada", "--ask", typed="piped from a vault\n")
    assert sign_in("ada", "piped from a vault").status_code == 302
    assert run("user", "list") == "ada (administrator)\n"

    token = run("token", "add", "ada", "--label", "ci").strip()
    assert api_status(token) == 200
    run("token", "revoke", re.match(r"(\d+)\tada\tci", run("token", "list"))[1])
    assert api_status(token) == 401
    with pytest.raises(InputError, match="Did you mean 'ada'"):
        run("token", "add", "adda")
