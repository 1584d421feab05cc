"""Turn what a browser or a script sent into a study's material. No path of the server is read."""

import shutil
import unicodedata
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from zipfile import BadZipFile, ZipFile, ZipInfo

from django.contrib.auth.models import User

from evalsuite.core.errors import InputError
from surveys.media import MAX_MEDIA_BYTES, FindMedia
from surveys.models import Study
from surveys.panel.frame import visible_studies
from surveys.spec import StudySpec
from surveys.studies import add_prompts, create_study

MAX_UNPACKED_BYTES = 2 * 2**30


def create_from_upload(
    spec: StudySpec, outputs: Path, media: Path | None = None, *, owner: User
) -> Study:
    """The spec's own `outputs` is ignored, and replaced by the name of the file that was sent."""
    from surveys.outputs_file import read_outputs

    check_named_studies(spec, owner)
    table = read_outputs(outputs, columns=spec.columns, name=outputs.name)
    with media_finder(media) as find:
        spec = spec.model_copy(update={"outputs": outputs.name})
        return create_study(spec=spec, outputs=table, owner=owner, find_media=find)


def extend_from_upload(
    study: Study, outputs: Path, media: Path | None = None, *, actor: User
) -> None:
    from surveys.outputs_file import read_outputs

    table = read_outputs(outputs, columns=study.spec.columns)
    with media_finder(media) as find:
        add_prompts(study, outputs=table, find_media=find, actor=actor)


def check_named_studies(spec: StudySpec, user: User, *, before: StudySpec | None = None) -> None:
    """A spec can pick raters by their part in other studies, which must be the user's own."""

    def named(of: StudySpec | None) -> set[str]:
        hiring = of.recruiting if of else None
        return {*hiring.exclude_raters_of, *hiring.only_raters_of} if hiring else set()

    new = named(spec) - named(before)
    known = visible_studies(user).filter(name__in=new).values_list("name", flat=True)
    for name in sorted(new - set(known)):
        raise InputError(f"`recruiting` names the study {name!r}, which is not one of yours.")


@contextmanager
def media_finder(archive: Path | None) -> Iterator[FindMedia | None]:
    """Find an output's file among the members of a zip, and nowhere else."""
    if archive is None:
        yield None
        return
    try:
        # macOS writes names in UTF-8 without saying so.
        with ZipFile(archive, metadata_encoding="utf-8") as packed, TemporaryDirectory() as folder:
            members = _members(packed, archive.name)

            def find(name: str) -> Path | None:
                member = members.get(_tidy(name))
                if member is None:
                    return None
                if member.file_size > MAX_MEDIA_BYTES or member.flag_bits & 1:
                    raise InputError(
                        f"{archive.name}: {name!r} has a password, or is over the limit of "
                        f"{MAX_MEDIA_BYTES // 2**20} MB."
                    )
                # Never under its own name, which could point out of the folder.
                with packed.open(member) as source, Path(folder, "file").open("wb") as copy:
                    shutil.copyfileobj(source, copy)
                return Path(folder, "file")

            yield find
    except (BadZipFile, zlib.error, NotImplementedError) as error:
        raise InputError(
            f"{archive.name} cannot be read as a zip ({error}). Pack the files again."
        ) from error
    except UnicodeDecodeError as error:
        raise InputError(
            f"{archive.name} has a file name that is not in UTF-8. Name the files in plain "
            "letters and digits, and pack them again."
        ) from error


def _members(packed: ZipFile, name: str) -> dict[str, ZipInfo]:
    files = [m for m in packed.infolist() if not m.is_dir() and "__MACOSX" not in m.filename]
    if sum(member.file_size for member in files) > MAX_UNPACKED_BYTES:
        raise InputError(f"{name} unpacks to over {MAX_UNPACKED_BYTES // 2**30} GB. Split it.")
    members = {_tidy(member.filename): member for member in files}
    # Zipping a folder puts everything one level down.
    if len({path.partition("/")[0] for path in members}) == 1:
        return {path.partition("/")[2]: member for path, member in members.items()} | members
    return members


def _tidy(name: str) -> str:
    return str(PurePosixPath(unicodedata.normalize("NFC", name).replace("\\", "/")))
