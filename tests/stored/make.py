"""Write this version's sample home and files, once, at a release. All raters are simulated."""

import json
import shutil
from pathlib import Path

from benchmarks._studies import scratch_home
from evalsuite import __version__
from evalsuite.packages import fixtures_folder

COMMANDS = """
study create study.yaml
study open stories
study invite stories Desk-1
study simulate stories
report stories-simulated --bundle bundle.zip
study export stories-simulated --out answers.csv
import answers.csv --name imported
surrogate fit stories-simulated --out surrogate.json
surrogate select stories-simulated candidates.csv --force --name picks
crowd rehearse picks --platform prolific
study create pairwise.yaml
study simulate story-pairs
story sample story.yaml --name story --simulated --raters 12
story rounds story --rounds 2 --population 24 --generations 40 --runs 1 --force
user add researcher
backup home.zip
"""
KEPT = ["home.zip", "bundle.zip", "study.yaml", "outputs.csv", "surrogate.json", "story.yaml"]


def main():
    target = Path(__file__).parent / __version__
    target.mkdir()
    with scratch_home(EVALSUITE_SECRET_KEY="the key of a sample home") as home:
        for name in ("outputs.csv", "candidates.csv", "pairwise.yaml"):
            shutil.copy(fixtures_folder() / name, home.folder)
        shutil.copy(fixtures_folder() / "likert.yaml", home.folder / "study.yaml")
        shutil.copy(fixtures_folder() / "stories/lighthouse.yaml", home.folder / "story.yaml")
        with (home.folder / "pairwise.yaml").open("a") as spec:
            spec.write("stopping: {looks: 2}\n")
        for command in COMMANDS.strip().splitlines():
            home.run(*command.split())
        for name in KEPT:
            shutil.copy(home.folder / name, target)
        tables = home.query("SELECT name FROM sqlite_master WHERE type = 'table'")
        ours = ("core_", "surveys_", "recruiters_", "analysis_", "savings_", "generation_")
        expected = {
            "rows": {
                name: home.query(f"SELECT count(*) FROM {name}")[0][0]
                for (name,) in tables
                if name.startswith(ours)
            },
            "valid": {study["name"]: study["valid"] for study in home.ask("study", "list")},
            "systems": home.ask("report", "stories-simulated")["criteria"]["quality"]["systems"],
            "link": home.ask("study", "invite", "stories", "Desk-1")["Desk-1"],
        }
    (target / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    main()
