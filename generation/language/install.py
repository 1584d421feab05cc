"""Put spaCy's English model into this environment: `python -m generation.language.install`.

The model is not on PyPI. It comes from spaCy's own download or, failing that, from conda-forge.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from importlib import invalidate_caches
from importlib.util import find_spec
from pathlib import Path

from generation.language.pipeline import HOW_TO_INSTALL, MODEL, MODEL_VARIABLE


def is_installed() -> bool:
    invalidate_caches()
    return find_spec(MODEL) is not None


def download_with_spacy() -> None:
    subprocess.run([sys.executable, "-m", "spacy", "download", MODEL], capture_output=True)


def copy_from_conda_forge() -> None:
    conda = shutil.which("micromamba") or shutil.which("mamba") or shutil.which("conda")
    if conda is None:
        return
    with tempfile.TemporaryDirectory() as scratch:
        prefix = Path(scratch) / "model"
        create = [conda, "create", "--yes", "--quiet", "--no-deps", "--prefix", str(prefix)]
        channel = ["--override-channels", "--channel", "conda-forge"]
        subprocess.run([*create, *channel, f"spacy-model-{MODEL}=3.8"], capture_output=True)
        site = Path(sysconfig.get_path("purelib"))
        for record in list(prefix.rglob(f"{MODEL}-*.dist-info"))[:1]:
            for folder in (record, record.with_name(MODEL)):
                shutil.copytree(folder, site / folder.name, dirs_exist_ok=True)


def main() -> int:
    if os.environ.get(MODEL_VARIABLE) or is_installed():
        return 0
    for route in (download_with_spacy, copy_from_conda_forge):
        route()
        if is_installed():
            print(f"Installed {MODEL}.")
            return 0
    print(f"Could not fetch {MODEL}. {HOW_TO_INSTALL}", file=sys.stderr)
    return 1


if __name__ == "__main__":
    sys.exit(main())
