"""Pay 1,000 rewards and bonuses through trouble, and check the stand-ins' own books.

Half go through each stand-in. Every API call may be throttled, fail before or after acting, or be
lost on the way out or back. Webhooks arrive up to three times. Each sync runs in a process of its
own, which is sent SIGKILL at a chosen step. The full run does it all with two seeds.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from surveys.recruiters.calls import STAND_IN_CREDENTIAL

ROOT = Path(__file__).resolve().parents[2]


def run(*, quick: bool) -> dict[str, object]:
    with tempfile.TemporaryDirectory(prefix="evalsuite-payouts-") as home:
        credentials = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "PROLIFIC_API_TOKEN")
        environment = dict.fromkeys([*credentials, "PROLIFIC_PROJECT_ID"], STAND_IN_CREDENTIAL) | {
            "EVALSUITE_HOME": home,
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_SESSION_TOKEN": "",
            "DATABASE_URL": "",
            "EVALSUITE_PUBLIC_URL": "",
        }
        # A new interpreter, since Django keeps the first home that it is given.
        command = [sys.executable, "-m", __name__, "1" if quick else "2"]
        done = subprocess.run(
            command, check=True, stdout=subprocess.PIPE, cwd=ROOT, env=os.environ | environment
        )
    figures: dict[str, object] = json.loads(done.stdout)
    return figures
