"""Rescorers on disk: a folder for each classifier, and a manifest that says who judges what."""

import json
from collections.abc import Mapping
from pathlib import Path

from safetensors.torch import load_file, save_file

from evalsuite.core.errors import InputError
from generation.stories.pretrained import load_backbone
from generation.stories.rescorers.base import Rescorer
from generation.stories.rescorers.causal import CausalRescorer
from generation.stories.rescorers.classifier import Classifier
from generation.stories.rescorers.encoders import EncoderRescorer
from generation.stories.runtime import best_device, best_dtype, on_best_device
from generation.stories.settings import ASPECTS
from generation.stories.streamlining import streamline
from generation.stories.vocabulary import Vocabulary

MANIFEST = "rescorer.json"
_HEADS = "heads.safetensors"


def save_classifier(classifier: Classifier, folder: Path) -> None:
    classifier.backbone.save_pretrained(folder)
    save_file(classifier.heads.state_dict(), folder / _HEADS)


def load_classifier(folder: Path, *, causal: bool) -> Classifier:
    # Converted while loading, since `to` would also round the frequencies of rotary positions.
    # The heads stay in single precision: their sums are small differences of large terms.
    classifier = Classifier(load_backbone(folder, dtype=best_dtype(best_device())), causal=causal)
    classifier.heads.load_state_dict(load_file(folder / _HEADS))
    on_best_device(classifier).eval()
    if causal:
        streamline(classifier.backbone)
    return classifier


def manifest(
    members: Mapping[str, str], vocabulary: Vocabulary, *, causal: bool
) -> dict[str, object]:
    """`members` names the folder of each aspect's classifier."""
    return {"causal": causal, "vocabulary": vocabulary.fingerprint, "members": dict(members)}


def load_rescorer(folder: Path, vocabulary: Vocabulary) -> Rescorer:
    try:
        found = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))
        members = {name: found["members"][name] for name in ASPECTS if name in found["members"]}
        causal, fingerprint = found["causal"], found["vocabulary"]
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise InputError(
            f"{folder / MANIFEST} cannot be read. Train the rescorers again."
        ) from error
    if fingerprint != vocabulary.fingerprint:
        raise InputError(
            f"{folder} was trained for a plot model with another tokenizer. Train the rescorers "
            "again."
        )
    loaded = {name: load_classifier(folder / name, causal=causal) for name in set(members.values())}
    if causal:
        return CausalRescorer(loaded.popitem()[1], tuple(members))
    return EncoderRescorer({aspect: loaded[name] for aspect, name in members.items()})
