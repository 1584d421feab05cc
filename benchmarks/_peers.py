"""Install the tools that we compare with, each in its own ignored folder."""

import subprocess
import sys
from pathlib import Path

PEERS = Path(__file__).resolve().parent.parent / ".peers"


def use_peer(name: str, *requirements: str) -> None:
    """Make a peer library importable in this process, behind our own packages.

    Nothing is resolved, so that both sides run on the same NumPy and pandas: list each of the
    peer's dependencies that our environment lacks.
    """
    folder = PEERS / name
    stamp = folder / "requirements.txt"
    wanted = "\n".join(requirements)
    if not stamp.exists() or stamp.read_text() != wanted:
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--upgrade"]
        subprocess.run([*pip, "--target", folder, *requirements], check=True, stdout=sys.stderr)
        stamp.write_text(wanted)
    sys.path.append(str(folder))
