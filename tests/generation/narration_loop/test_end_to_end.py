import json
import os
import subprocess
import sys

from benchmarks._services import Evalsuite

#: Plays the researcher and the raters. It starts no job: the server's scheduler and worker do.
OPEN_AND_FILL = """
from evalsuite.home import prepare
prepare()
import json
from benchmarks._services import wait_until
from evalsuite.packages import fixtures_folder
from generation.models import Round
from generation.narration.settings import RoundSettings
from generation.narration.story import load_story
from generation.narration_loop.rounds import start_narration_rounds
from generation.narration_loop.simulated import readers
from generation.narration_loop.studies import create_sample_study
from generation.narration_loop.verifying import verification_report
from surveys.simulate import fill
from surveys.studies import change_state

story = load_story(fixtures_folder() / "stories" / "flood.yaml")
# Unforced, rounds drop novelty, whose fit is too noisy here; a gain on it would then be luck.
settings = RoundSettings(evolution={"generations": 300, "runs": 2}, explore=0, force=True)
start_narration_rounds(create_sample_study(story, mode="simulated"), settings, max_rounds=2)
for number in (1, 2):
    current = Round.objects.filter(number=number)
    study = current.get().study
    assert study.state == "draft"
    change_state(study, "open")
    fill(study, readers(number))
    wait_until(current.filter(job__finished_at__isnull=False).exists)
    assert current.get().job.state == "done", current.get().job.error
print(json.dumps(verification_report(study).to_json()))
"""


def test_fresh_raters_prefer_what_celery_evolved_from_42_others(tmp_path):
    home = {"EVALSUITE_HOME": str(tmp_path)}
    with Evalsuite("serve", env=home):
        command = [sys.executable, "-c", OPEN_AND_FILL]
        done = subprocess.run(command, env=os.environ | home, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr

    report = json.loads(done.stdout)
    against_random = {c["criterion"]: c for c in report["contrasts"] if c["against"] == "initial"}
    assert report["gain"]
    assert report["simulated"]
    assert len(against_random) == 4
    for each in against_random.values():
        assert (each["raters"], each["difference"] > 0, each["significant"]) == (42, True, True)
    for criterion in ("coherence", "interestingness", "overall"):
        assert against_random[criterion]["share"] > 0.75
