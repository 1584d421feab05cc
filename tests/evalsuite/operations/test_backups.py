import asyncio
import json
import sqlite3
import stat
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import pytest

from benchmarks._crowd import Tally, take_part
from benchmarks._services import Evalsuite, wait_until
from benchmarks._studies import careful, scratch_home


@pytest.fixture(scope="module")
def live_backup(tmp_path_factory):
    """A backup taken while raters were at work, and what they had been told by then."""
    file = tmp_path_factory.mktemp("backup") / "home.zip"
    tally = Tally([], [])
    with scratch_home() as home:
        entry_path = home.open_study("live", prompts=2000, words=5, pages_per_rater=2000)
        (home.folder / "home/files/media").mkdir(parents=True)
        (home.folder / "home/files/media/kept.png").write_bytes(b"picture")

        def until_backed_up(page):
            return None if file.exists() else careful(page)

        async def crowd(port):
            await asyncio.gather(
                *(
                    take_part(port, entry_path, until_backed_up, tally, think=lambda: 0.1)
                    for _ in range(6)
                )
            )

        with Evalsuite("web", env=home.env) as server, ThreadPoolExecutor() as pool:
            rating = pool.submit(asyncio.run, crowd(server.port))
            wait_until(lambda: len(tally.saved) >= 30 or rating.done())
            before = len(tally.saved)
            home.run("backup", file)
            rating.result()
    return file, before, tally


def test_a_live_backup_moves_between_databases_with_the_same_report(
    live_backup, postgres, tmp_path
):
    file, before, tally = live_backup
    assert stat.S_IMODE(file.stat().st_mode) == 0o600

    with (
        scratch_home() as first,
        scratch_home(DATABASE_URL=postgres.new_database()) as second,
        scratch_home() as third,
    ):
        first.run("restore", file)
        assert before <= first.ask("study", "status", "live")["valid"] <= len(tally.saved)
        second.run("restore", file)
        second.run("backup", tmp_path / "again.zip")
        third.run("restore", tmp_path / "again.zip")

        reports = [home.ask("report", "live")["criteria"] for home in (first, second, third)]
        assert reports[0] == reports[1] == reports[2]
        assert (third.folder / "home/files/media/kept.png").read_bytes() == b"picture"
        with Evalsuite("web", env=second.env) as server:
            # The rater's link still works, and the new database hands out new ids.
            assert "Save and continue" in httpx.get(server.url + tally.saved[0][0]).text
            entry_path = second.ask("study", "status", "live")["entry_path"]
            turns = iter([careful])
            visit = take_part(
                server.port, entry_path, lambda p: next(turns, lambda _: None)(p), tally
            )
            assert asyncio.run(visit) == 1


def test_a_restore_refuses_a_broken_file_a_newer_one_and_a_used_home(live_backup, cli, tmp_path):
    file = live_backup[0]
    (tmp_path / "cut.zip").write_bytes(file.read_bytes()[:5000])
    with zipfile.ZipFile(tmp_path / "newer.zip", "w") as newer:
        newer.writestr("backup.json", json.dumps({"format": 99}))

    assert "not a whole evalsuite backup" in cli("restore", "cut.zip", expect=2).stderr
    assert "newer evalsuite" in cli("restore", "newer.zip", expect=2).stderr
    cli("restore", file)
    assert "never overwrites" in cli("restore", file, expect=2).stderr


def test_an_upgrade_backs_up_first_and_an_older_program_refuses_a_newer_database(cli, tmp_path):
    cli("study", "list")
    home = tmp_path / "home"
    assert stat.S_IMODE((home / "secret.key").stat().st_mode) == 0o600

    def change(script):
        with closing(sqlite3.connect(home / "db.sqlite3")) as database:
            database.executescript(script)

    change("DROP TABLE django_session; DELETE FROM django_migrations WHERE app = 'sessions'")
    cli("study", "list")
    (copy,) = (home / "backups").iterdir()
    assert b'CREATE TABLE "surveys_study"' in copy.read_bytes()

    change("INSERT INTO django_migrations (app, name, applied) VALUES ('surveys', '0999_x', 0)")
    assert "newer evalsuite" in cli("study", "list", expect=2).stderr
