"""The supervised processes, for real: restarts, brokers, a full disk and the doctor."""

import json
import os
import socket
import subprocess
import sys

import boto3
import httpx
import psutil
import pytest
from moto.server import ThreadedMotoServer
from PIL import Image

from benchmarks._crowd import Page
from benchmarks._services import Evalsuite, is_alive, wait_until
from benchmarks._studies import careful, scratch_home
from evalsuite.core.logs import redact
from evalsuite.packages import ROOT


def findings(cli, env, *, expect=0, wait=90):
    document = json.loads(cli("doctor", "--json", "--wait", wait, env=env, expect=expect).stdout)
    return {finding["part"]: finding["ok"] for finding in document["findings"]}


def test_serve_restarts_what_dies_and_takes_its_children_with_it(cli):
    with scratch_home(EVALSUITE_HEARTBEAT_SECONDS="0.5") as home:
        server = Evalsuite("serve", env=home.env)
        (server.folder / "analysis.py").write_text("raise SystemExit('picked up')")
        with server:
            supervisor = psutil.Process(server.process.pid)
            wait_until(lambda: len(supervisor.children()) == 3)
            first = supervisor.children()
            for child in first:
                child.kill()
            wait_until(lambda: len(set(supervisor.children()) - set(first)) == 3)

            assert False not in findings(cli, home.env).values()
            assert "Log in as admin with the password" in server.log
            assert "picked up" not in server.log

            family = server.family()[1:]
            supervisor.kill()
            wait_until(lambda: not any(map(is_alive, family)))
            assert not server.answers()


def test_the_scaled_out_set_up_runs_jobs_and_outlives_its_broker(cli, postgres, redis):
    bucket_store = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    bucket_store.start()
    s3 = {
        "AWS_ENDPOINT_URL": "http://{}:{}".format(*bucket_store.get_host_and_port()),
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    client = boto3.client(
        "s3",
        "us-east-1",
        endpoint_url=s3["AWS_ENDPOINT_URL"],
        aws_access_key_id="test",
        aws_secret_access_key="test",
    )
    client.create_bucket(Bucket="files")
    services = {"DATABASE_URL": postgres.new_database(), "CELERY_BROKER_URL": redis.url}
    with scratch_home(EVALSUITE_S3_BUCKET="files", **services, **s3) as home:
        Image.new("RGB", (4, 4)).save(home.folder / "a.png")
        (home.folder / "o.csv").write_text("prompt,system,text\nA cat,one,a.png\n")
        spec = "{name: s, kind: likert, outputs: o.csv, format: image, criteria: [q]}"
        (home.folder / "s.yaml").write_text(spec)
        home.run("study", "create", "s.yaml")
        entry_path = home.ask("study", "open", "s")["entry_path"]

        with Evalsuite("serve", env=home.env) as server, httpx.Client(base_url=server.url) as web:
            assert False not in findings(cli, home.env).values()
            redis.kill()
            page = Page(web.get(entry_path).text)
            web.post(page.action, data={"step": 0})
            assert web.get(f"{page.action}1/0").content.startswith(b"RIFF")
            assert (
                "You have finished" in web.post(page.action, data={"step": 1, "score-0-0": 3}).text
            )
            assert findings(cli, home.env, expect=1, wait=0)["broker"] is False
            redis.start()
            assert False not in findings(cli, home.env).values()

    assert [entry["Key"][:6] for entry in client.list_objects(Bucket="files")["Contents"]] == [
        "media/"
    ]
    bucket_store.stop()


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process's writes")
def test_a_rater_is_told_when_the_disk_takes_no_more_and_can_send_again():
    with scratch_home() as home:
        entry_path = home.open_study("s", prompts=3)
        with Evalsuite("web", env=home.env) as server, httpx.Client(base_url=server.url) as web:
            web.timeout, web.headers["Content-Type"] = 60, "application/x-www-form-urlencoded"
            page = Page(web.get(entry_path).text)
            page = Page(web.post(page.action, content=page.body({})).text)

            def limit_writes(size):
                for process in server.family():
                    process.rlimit(psutil.RLIMIT_FSIZE, (size, psutil.RLIM_INFINITY))

            limit_writes(0)
            refused = web.post(page.action, content=page.body(careful(page)))
            assert (refused.status_code, "were not saved" in refused.text) == (503, True)
            assert home.ask("study", "status", "s")["valid"] == 0

            limit_writes(psutil.RLIM_INFINITY)
            assert "Page 2 of 3" in web.post(page.action, content=Page(refused.text).body({})).text
            assert home.ask("study", "status", "s")["valid"] == 1


def test_a_command_names_a_database_that_fails():
    with scratch_home() as home:
        home.open_study("s", prompts=1)
        home.query("CREATE TRIGGER refuse BEFORE UPDATE ON surveys_study BEGIN SELECT x; END")

        with pytest.raises(RuntimeError, match="failed:\nError: The database failed: no such"):
            home.run("study", "pause", "s")


def test_a_taken_port_is_named(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        refusal = cli("serve", "--port", taken.getsockname()[1], expect=2)

    assert "Choose another with --port" in refusal.stderr


def test_djangos_deployment_checks_are_clean_behind_a_proxy(tmp_path):
    env = {"EVALSUITE_HOME": str(tmp_path), "EVALSUITE_PUBLIC_URL": "https://ratings.example.org"}
    env["DJANGO_ALLOW_ASYNC_UNSAFE"] = ""
    check = [sys.executable, "manage.py", "check", "--deploy", "--fail-level", "WARNING"]

    done = subprocess.run(check, cwd=ROOT, env=os.environ | env, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr


def test_help_and_the_rating_path_load_nothing_heavy(tmp_path):
    script = (
        "import sys, evalsuite.cli; print(*sys.modules);"
        "import evalsuite.wsgi, evalsuite.urls; print(*sys.modules)"
    )
    env = os.environ | {"EVALSUITE_HOME": str(tmp_path)}

    output = subprocess.check_output([sys.executable, "-c", script], env=env, text=True)

    for_help, for_raters = (set(line.split()) for line in output.splitlines())
    heavy = {"torch", "transformers", "spacy", "numba", "boto3", "plotly", "pandas", "scipy"}
    assert not for_help & (heavy | {"django", "numpy", "pydantic"})
    assert not for_raters & heavy


def test_logs_hold_no_link_that_would_let_someone_answer():
    line = f"Not Found: /r/{'a' * 24}.{'b' * 24}.c-d_e/3/0 via redis://:pw@host/0"

    assert redact(line) == "Not Found: /r/… via redis://:…@host/0"
