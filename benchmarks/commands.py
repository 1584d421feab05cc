"""Seconds for each command of the main job, start-up included, on a small and a large study."""

import time

from benchmarks._studies import Home, scratch_home


def run(*, quick: bool) -> dict[str, object]:
    with scratch_home() as home:
        figures = {"help": min(_seconds(home, "--help") for _ in range(5))}
        figures["first_use"] = _seconds(home, "study", "list")
        figures["demo"] = _seconds(home, "demo", "--no-serve")
    for prompts in (100, 1000 if quick else 10_000):
        with scratch_home() as home:
            home.run("study", "list")
            figures |= {f"{name}_{prompts}": s for name, s in _main_job(home, prompts).items()}
    return dict(figures)


def _main_job(home: Home, prompts: int) -> dict[str, float]:
    """Five systems of 250 words, two criteria and three judges: 30 scores for each prompt."""
    spec = home.write_study("s", prompts=prompts)
    commands = {
        "init": "study init s.csv",
        "create": f"study create {spec}",
        "open": "study open s",
        "simulate": "study simulate s",
        "status": "study status s-simulated",
        "export": "study export s-simulated --out answers.csv",
        "report": "report s-simulated --out report.html",
        "analyze": "analyze answers.csv --out report.html",
        "fit": "surrogate fit s-simulated",
        "select": "surrogate select s-simulated s.csv --force",
        "backup": "backup home.zip",
    }
    return {name: _seconds(home, *command.split()) for name, command in commands.items()}


def _seconds(home: Home, *arguments: str) -> float:
    started = time.perf_counter()
    home.run(*arguments)
    return time.perf_counter() - started
