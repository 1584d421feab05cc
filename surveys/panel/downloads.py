"""A study's answers, spec and outputs as files."""

from tempfile import TemporaryFile

from django.contrib.auth.models import User
from django.http import FileResponse, HttpResponse

from evalsuite.core.apart import apart
from evalsuite.core.errors import InputError, listing
from surveys.bundle import spec_yaml, write_bundle
from surveys.models import Study
from surveys.panel.drafts import has_pages
from surveys.panel.frame import PanelRequest, download, page

#: Each format, and the judgments that it writes in about a second.
ON_THE_SPOT = {"csv": 10_000, "xlsx": 1000, "jsonl": 10_000, "parquet": 10_000}


@page("studies/<study>/export.<suffix>", plain=("suffix",))
def export(request: PanelRequest, study: Study, suffix: str) -> HttpResponse:
    if suffix not in ON_THE_SPOT:
        raise InputError(f"There is no format {suffix!r}. Choose from {listing(ON_THE_SPOT)}.")
    name = f"{study.name}.{suffix}"
    if study.judgments.count() <= ON_THE_SPOT[suffix]:
        return download(_exported(study, suffix, request.user), name)
    # Not a job, whose stored file would keep the comments of raters who are erased later.
    return download(apart(_exported, study, suffix, request.user), name)


def _exported(study: Study, suffix: str, actor: User) -> bytes:
    from evalsuite.core.tables import table_bytes
    from surveys.export import export_frame

    rows = export_frame(study, actor=actor)
    return table_bytes(rows, f".{suffix}", name=f"{study.name}.{suffix}")


@page("studies/<study>/spec/study.yaml")
def spec_download(request: PanelRequest, study: Study) -> HttpResponse:
    return download(spec_yaml(study), "study.yaml")


@page("studies/<study>/spec/study.zip")
def bundle_download(request: PanelRequest, study: Study) -> FileResponse:
    if not has_pages(study):
        raise InputError(f"{study.name!r} holds imported ratings. Export them instead.")
    file = TemporaryFile()  # noqa: SIM115 (the response closes it)
    write_bundle(study, file)
    file.seek(0)
    return FileResponse(file, as_attachment=True, filename=f"{study.name}.zip")
