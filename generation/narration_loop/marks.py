"""Tell a narration study by its provenance, without loading anything numerical."""

from surveys.models import Study


def is_narration(study: Study) -> bool:
    return "narration" in study.provenance


def is_verification(study: Study) -> bool:
    return "surrogate" in study.provenance.get("narration", {})
