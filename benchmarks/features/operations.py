"""Starting, checking, backing up and restoring an installation. Only the command offers these."""

from benchmarks._studies import scratch_home
from benchmarks.features._desk import Desk, at_sizes, expect_equal


def run(*, quick: bool) -> dict[str, object]:
    return at_sizes(_measure, small=70, large=700 if quick else 7000)


def _measure(desk: Desk, prompts: int) -> None:
    home = desk.home
    home.run("study", "create", home.write_study("s", prompts=prompts))
    filled = home.ask("study", "simulate", "s")
    desk.command("doctor", "doctor", "--wait", 60)
    desk.command("help", "--help")
    desk.command("backup", "backup", "home.zip")
    with scratch_home() as new:
        with desk.timing("new_home", "cli"):
            new.run("study", "list")
        with desk.timing("restore", "cli"):
            new.run("restore", home.folder / "home.zip")
        expect_equal(new.ask("study", "status", filled["name"])["valid"], filled["valid"])
        if prompts < 100:
            with desk.timing("demo", "cli"):
                new.run("demo", "--no-serve")
