"""The deployment guide's nginx file, in front of a real server, with TLS."""

import shutil
import ssl
import subprocess

import httpx
import pytest

from benchmarks._crowd import Page
from benchmarks._services import Evalsuite, Service
from benchmarks._studies import careful, scratch_home
from evalsuite.packages import ROOT

NGINX = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
FORM = {"Content-Type": "application/x-www-form-urlencoded"}


def set_up_nginx(proxy, *, upstream):
    """Only the ports and the certificate differ from the file that users copy."""
    folder = proxy.folder
    names = "-subj /CN=localhost -addext subjectAltName=IP:127.0.0.1"
    make = (
        f"openssl req -x509 -newkey rsa:2048 -nodes -keyout privkey.pem -out fullchain.pem {names}"
    )
    subprocess.run(make.split(), cwd=folder, check=True, capture_output=True)
    site = (
        (ROOT / "deploy" / "nginx.conf")
        .read_text()
        .replace("listen 443", f"listen 127.0.0.1:{proxy.port}")
        .replace("/etc/letsencrypt/live/ratings.example.org", str(folder))
        .replace(":8000", f":{upstream}")
    )
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    scratch = "".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder}/pid; events {{}} http {{ {scratch} {site} }}"
    )
    proxy.command, proxy.listens = [NGINX, "-e", "stderr", "-c", folder / "nginx.conf"], True


@pytest.mark.skipif(not NGINX, reason="nginx is not installed")
def test_raters_and_researchers_work_through_the_proxy():
    proxy = Service()
    address = f"https://127.0.0.1:{proxy.port}"
    with scratch_home(EVALSUITE_PUBLIC_URL=address) as home:
        entry_path = home.open_study("s", prompts=3)
        password = home.run("user", "add", "ada", "--admin").split()[-1]
        with Evalsuite("web", env=home.env) as server:
            set_up_nginx(proxy, upstream=server.port)
            trust = ssl.create_default_context(cafile=proxy.folder / "fullchain.pem")
            options = {"verify": trust, "follow_redirects": True, "timeout": 60}
            with proxy, httpx.Client(base_url=address, **options) as web:
                first = web.get(entry_path)
                page = Page(first.text)
                while page.action:
                    body = page.body(careful(page))
                    page = Page(web.post(page.action, content=body, headers=FORM).text)

                login = web.get("/studies/s/").url
                form = {"username": "ada", "password": password, "next": "/studies/s/"}
                form["csrfmiddlewaretoken"] = web.cookies["evalsuite_csrf"]
                overview = web.post(login, data=form, headers={"Origin": address})
                plain = httpx.get(server.url + entry_path, timeout=60)

        assert home.ask("study", "status", "s")["valid"] == 3
    assert "max-age" in first.headers["Strict-Transport-Security"]
    assert address + entry_path in overview.text
    assert {cookie.secure for cookie in web.cookies.jar} == {True}
    assert plain.headers["Location"].startswith("https://")
