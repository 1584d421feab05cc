"""Load the spaCy pipeline, from an installed package or a folder."""

from __future__ import annotations

import os
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from evalsuite.core.errors import InputError

if TYPE_CHECKING:
    from spacy.language import Language

MODEL = "en_core_web_sm"
MODEL_VARIABLE = "EVALSUITE_SPACY_MODEL"
HOW_TO_INSTALL = (
    f"Run `python -m spacy download {MODEL}`, install conda-forge's spacy-model-{MODEL}, "
    f"or set {MODEL_VARIABLE} to a folder that holds the model."
)


def load_pipeline(model: str | Path | None = None) -> Language:
    """The named package or folder; by default `EVALSUITE_SPACY_MODEL`, then en_core_web_sm."""
    return _load(str(model or os.environ.get(MODEL_VARIABLE) or MODEL))


@cache
def _load(model: str) -> Language:
    try:
        import spacy
    except ImportError as error:
        raise InputError(
            "Parsing English needs spaCy. Install human-evalsuite with its `generation` extra."
        ) from error
    # An unpacked package keeps the model one folder down.
    unpacked = next(Path(model).glob("*/config.cfg"), None)
    try:
        pipeline = spacy.load(unpacked.parent if unpacked else model)
    except OSError as error:
        raise InputError(f"The spaCy model {model!r} was not found. {HOW_TO_INSTALL}") from error
    if pipeline.lang != "en" or not pipeline.has_pipe("parser"):
        raise InputError(f"The spaCy model {model!r} cannot parse English. {HOW_TO_INSTALL}")
    return pipeline
