"""A shareable archive of a study's judgments, from which `analyze` gives the same numbers.

It holds what the report uses and no more: no rater ids, no texts, no comments, and of raters'
background answers only those that the report breaks results down by.
"""

import io
import json
import shutil
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, ZipInfo
from zlib import error as ZlibError

import pandas as pd
from pydantic import BaseModel

from analysis.importers import ReadOptions, read_ratings, tidy_frame
from analysis.ratings import Ratings, Source
from analysis.reports.answers import are_slots
from analysis.reports.material import Material, gather_material, with_attributes
from analysis.reports.settings import ReportSettings
from evalsuite import __version__
from evalsuite.core.documents import load_document
from evalsuite.core.errors import InputError
from evalsuite.core.tables import Table, read_table, table_bytes
from evalsuite.core.tables.limits import check_unpacked

_MANIFEST, _RATINGS, _MODELS, _FEATURES = (
    "study.json",
    "ratings.csv",
    "model_ratings.csv",
    "features.csv",
)
_ATTRIBUTES = {"prompt": "prompts.csv", "rater": "raters.csv"}
#: Of how raters were recruited, the rest can hold completion codes and lists of ids.
_SHARED_RECRUITING = ("platform", "currency", "hourly_rate", "minutes", "reward")
_AS_WRITTEN = ReadOptions(similar_names="keep", decimal="point")
_README = """\
Judgments from a human evaluation, with raters under pseudonyms.

ratings.csv        One row for each answer, in order of arrival. Rows marked excluded do not count.
study.json         The study's spec, how it ran, and the settings of its report.
features.csv       Numbers that describe each output, if any.
prompts.csv        Attributes of the prompts that the report groups by, if any.
raters.csv         Background answers that the report groups by, if any.
model_ratings.csv  Ratings by model judges, if any. They are not people's.

To make the report again:

    pip install human-evalsuite
    evalsuite analyze THIS_FILE.zip --out report.html
"""


class _Manifest(BaseModel):
    evalsuite_bundle: Literal[1] = 1
    version: str = __version__
    source: Source
    settings: ReportSettings


def bundle_bytes(ratings: Ratings, settings: ReportSettings) -> bytes:
    """A zip archive. The same ratings and settings always give the same bytes."""
    if ratings.scores.empty and ratings.choices.empty:
        raise InputError(f"{ratings.source.title} has no judgments to put in a bundle yet.")
    material = gather_material(ratings, settings.by)
    answers = tidy_frame(ratings).assign(item="")
    pseudonyms: dict[str, str] = {}
    if "rater" in answers:
        pseudonyms = {str(name): f"r{at}" for at, name in enumerate(answers["rater"].unique(), 1)}
        if are_slots(pseudonyms):
            pseudonyms = {name: name for name in pseudonyms}
        answers["rater"] = answers["rater"].astype("str").map(pseudonyms)
    tables = {_RATINGS: answers} | _material_tables(material, pseudonyms)
    if ratings.models is not None:
        tables[_MODELS] = tidy_frame(ratings.models)
    # Without the raters who gave no answer, another attribute could seem usual, or this one not.
    settings = replace(settings, by=tuple(each.name for each in material.attributes))
    manifest = _Manifest(source=_shareable(ratings.source), settings=settings)

    file = io.BytesIO()
    with ZipFile(file, "w") as archive:
        contents = {
            "README.txt": _README.encode(),
            _MANIFEST: manifest.model_dump_json(indent=2).encode(),
        }
        for name, data in (
            contents | {k: table_bytes(t, ".csv") for k, t in tables.items()}
        ).items():
            entry = ZipInfo(name)
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, data, ZIP_DEFLATED)
    return file.getvalue()


def _material_tables(material: Material, pseudonyms: dict[str, str]) -> dict[str, pd.DataFrame]:
    tables = {} if material.features.empty else {_FEATURES: material.features.reset_index()}
    for key, name in _ATTRIBUTES.items():
        columns = {a.name: a.values for a in material.attributes if a.of == key and a.name != key}
        if columns:
            table = pd.DataFrame(columns)
            if key == "rater":
                table = table.reindex(list(pseudonyms)).rename(index=pseudonyms)
            tables[name] = table.rename_axis(key).reset_index()
    return tables


def _shareable(source: Source) -> Source:
    """The notes on reading go too, since they can quote raters' ids and paths."""
    design: dict[str, Any] = json.loads(json.dumps(source.design))
    if spec := design.get("spec"):
        recruiting = spec.get("recruiting") or {}
        spec["recruiting"] = {
            key: recruiting[key] for key in _SHARED_RECRUITING if key in recruiting
        }
        spec["outputs"] = None
    return replace(source, notes=(), design=design)


def read_bundle(path: Path, *, name: str | None = None) -> tuple[Ratings, ReportSettings]:
    """`name` is what messages call the file, where that is not its path."""
    name = name or str(path)
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        _unpack(path, folder, name)
        manifest = load_document(folder / _MANIFEST, _Manifest, name=f"{name}: {_MANIFEST}")
        tables = {
            file.name: read_table(file, name=f"{name}: {file.name}", decimal="point")
            for file in folder.glob("*.csv")
        }
    found = read_ratings([tables[_RATINGS]], _AS_WRITTEN)
    note = f"Read from a bundle made by evalsuite {manifest.version}."
    ratings = Ratings(
        scores=found.scores,
        choices=found.choices,
        outputs=_features(tables[_FEATURES]) if _FEATURES in tables else None,
        models=read_ratings([tables[_MODELS]], _AS_WRITTEN) if _MODELS in tables else None,
        source=replace(
            manifest.source,
            notes=(note, *found.source.notes),
            simulated=manifest.source.simulated or found.source.simulated,
        ),
    )
    for file in _ATTRIBUTES.values():
        if file in tables:
            ratings = with_attributes(ratings, tables[file])
    return ratings, manifest.settings


def _features(table: Table) -> pd.DataFrame:
    keys = {key: table.names(table.column(key, given_as=key)) for key in ("prompt", "system")}
    return pd.DataFrame(keys | {c: table.numbers(c) for c in table.columns if c not in keys})


def _unpack(path: Path, folder: Path, name: str) -> None:
    """Only files with our own names are taken, also from a folder that was zipped again."""
    wanted = {_MANIFEST, _RATINGS, _MODELS, _FEATURES, *_ATTRIBUTES.values()}
    try:
        with ZipFile(path) as archive:
            listed = [(entry.filename.rpartition("/")[2], entry) for entry in archive.infolist()]
            found = [(file, entry) for file, entry in listed if file in wanted]
            entries = dict(found)
            if len(entries) < len(found) or not {_MANIFEST, _RATINGS} <= entries.keys():
                raise InputError(
                    f"{name} is not an evalsuite bundle, which has one {_MANIFEST} and one "
                    f"{_RATINGS}. Unpack it, and give the files of ratings."
                )
            check_unpacked(name, sum(entry.file_size for entry in entries.values()))
            for file, entry in entries.items():
                with archive.open(entry) as source, (folder / file).open("wb") as target:
                    shutil.copyfileobj(source, target)
    except OSError as error:
        raise InputError(f"{name} cannot be read: {error.strerror}.") from None
    except (BadZipFile, ZlibError, EOFError, RuntimeError) as error:
        raise InputError(f"{name} is damaged or locked ({error}). Fetch it again.") from None
