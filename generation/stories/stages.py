"""The training stages of a story system. Each reads from its folder and writes to it."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from evalsuite.core.errors import InputError, listing
from generation.stories.corpus import PARTS
from generation.stories.finetuning import fine_tune_writer, held_out_loss
from generation.stories.folder import Architecture, StoryFolder, Task, building, write_json
from generation.stories.metrics import plot_metrics
from generation.stories.mixture import Ranking, Weights
from generation.stories.pretrained import load_tokenizer, revision_of
from generation.stories.rescorers import files
from generation.stories.rescorers.accuracy import (
    Accuracy,
    accuracy_table,
    cross_validate,
    fold_pairs,
    make_learner,
)
from generation.stories.rescorers.learning import fine_tune, fit_heads, new_classifier
from generation.stories.rescorers.pairs import Pair, make_pairs
from generation.stories.runtime import Batcher, best_device
from generation.stories.settings import (
    ASPECTS,
    PLOT_SAMPLING,
    Progress,
    Sampling,
    Training,
    check_range,
    seed_for,
    silent,
)
from generation.stories.vocabulary import Vocabulary
from generation.stories.writer import Writer

#: The paper's Table 3, less its first row, which has every aspect.
ABLATIONS = {
    "all but intra": tuple(aspect for aspect in ASPECTS if aspect != "intra"),
    **{aspect: (aspect,) for aspect in ASPECTS},
}


def train_writer(
    folder: StoryFolder,
    task: Task,
    source: str,
    training: Training,
    *,
    held_out: int = 200,
    again: bool = False,
    progress: Progress = silent,
) -> dict[str, object]:
    """Fine-tune one of the three writers, resuming if it was stopped."""
    _refuse_to_replace(folder.model(task), again)
    examples, validation = folder.examples("train"), folder.examples("validation", most=held_out)
    writer = Writer.load(source)
    before = held_out_loss(writer, task, validation, training)
    checkpoint = folder.checkpoint(f"{task}-{seed_for(source)}")
    losses = fine_tune_writer(
        writer, task, examples, training, checkpoint=checkpoint, progress=progress
    )
    record = {
        "model": source,
        "revision": revision_of(source),
        "settings": asdict(training),
        "steps": len(losses),
        "validation_loss_before": before,
        "validation_loss": held_out_loss(writer, task, validation, training),
    }
    with building(folder.model(task)) as draft:
        writer.model.save_pretrained(draft)
        writer.vocabulary.tokenizer.save_pretrained(draft)
        write_json(draft / "training.json", record)
    checkpoint.unlink(missing_ok=True)
    if task == "plot":
        for weights in folder.path.glob("rescorer-*/weights.json"):
            weights.unlink()
    return record


def train_rescorers(
    folder: StoryFolder,
    architecture: Architecture,
    source: str,
    training: Training,
    *,
    frozen: bool | None = None,
    again: bool = False,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Train all five. By default the backbone is fine-tuned on a GPU, and frozen on a CPU."""
    _refuse_to_replace(folder.rescorer(architecture), again)
    frozen, causal = _is_frozen(frozen), architecture == "causal"
    vocabulary = Vocabulary(load_tokenizer(folder.need(folder.model("plot"), "train")))
    examples = folder.examples("rescorer")
    pairs = make_pairs(examples, vocabulary, max_tokens=training.max_tokens, seed=training.seed)
    counts = {aspect: sum(pair.aspect == aspect for pair in pairs) for aspect in ASPECTS}
    if empty := [aspect for aspect, count in counts.items() if not count]:
        raise InputError(
            f"{folder.part('rescorer')} gives no example for {listing(empty)}. It needs more "
            "stories, with several prompts, entities and events in a sentence."
        )
    members = {aspect: "all" if causal or frozen else aspect for aspect in ASPECTS}
    # Finished members wait here, so that a stopped run goes on from the one it was at.
    run = seed_for(source, training, frozen, vocabulary.fingerprint, counts)
    work = folder.checkpoint(f"{architecture}-{run}").with_suffix("")
    for name in dict.fromkeys(members.values()):
        if not (work / name).exists():
            own = [pair for pair in pairs if members[pair.aspect] == name]
            _train_member(work / name, source, vocabulary, own, training, causal, frozen, progress)
    record = {"model": source, "frozen": frozen, "settings": asdict(training), "pairs": counts}
    write_json(work / files.MANIFEST, files.manifest(members, vocabulary, causal=causal) | record)
    shutil.rmtree(folder.rescorer(architecture), ignore_errors=True)
    work.rename(folder.rescorer(architecture))
    return record


def _train_member(
    path: Path,
    source: str,
    vocabulary: Vocabulary,
    pairs: Sequence[Pair],
    training: Training,
    causal: bool,
    frozen: bool,
    progress: Progress,
) -> None:
    classifier = new_classifier(source, vocabulary, causal=causal)
    checkpoint = path.with_suffix(".safetensors")
    if frozen:
        fit_heads(classifier, pairs, progress=progress)
    else:
        fine_tune(classifier, pairs, training, checkpoint=checkpoint, progress=progress)
    with building(path) as draft:
        files.save_classifier(classifier, draft)
    checkpoint.unlink(missing_ok=True)


@dataclass(frozen=True)
class Mixture:
    name: str
    weights: dict[str, float]
    #: These three are measured on the validation part, with the weights fixed.
    ranking_accuracy: float
    vocab_token: float | None
    entities: float | None


def tune_weights(
    folder: StoryFolder,
    architecture: Architecture = "causal",
    *,
    sampling: Sampling = PLOT_SAMPLING,
    ablations: bool = False,
    plots: int = 1000,
    rate: float = 0.001,
    batch_size: int = 16,
    seed: int = 0,
    progress: Progress = silent,
) -> list[Mixture]:
    """Learn and save the mixture weights. With `ablations`, also try fewer rescorers, and none."""
    check_range("plots", plots, 1)
    check_range("learning_rate", rate, 1e-9, 1)
    path = folder.need(folder.rescorer(architecture), f"rescorers --architecture {architecture}")
    writer = Writer.for_decoding(folder.need(folder.model("plot"), "train"))
    rescorer = files.load_rescorer(path, writer.vocabulary)
    batcher = Batcher(batch_size)
    learning, testing = (
        Ranking(writer, rescorer, folder.examples(part, most=plots), sampling, batcher)
        for part in ("mixture", "validation")
    )
    wanted = {"all": ASPECTS, **({**ABLATIONS, "none": ()} if ablations else {})}
    mixtures = []
    for number, (name, aspects) in enumerate(wanted.items()):
        weights = Weights(np.array([float(aspect in aspects) for aspect in ASPECTS]), rate)
        if aspects:
            learning.run(weights, seed=seed, progress=_share(progress, 2 * number, 2 * len(wanted)))
        if name == "all":
            write_json(folder.weights(architecture), weights.mean)
        fixed = Weights(np.array([weights.mean.get(aspect, 0) for aspect in ASPECTS], float), 0)
        share = _share(progress, 2 * number + 1, 2 * len(wanted))
        found = plot_metrics(testing.run(fixed, seed=seed, progress=share))
        measures = (fixed.ranking_accuracy, found["plot_vocab_token"], found["entities"])
        mixtures.append(Mixture(name, weights.mean, *measures))
    return mixtures


def measure_accuracy(
    folder: StoryFolder,
    sources: Mapping[str, str],
    training: Training,
    *,
    base: str,
    frozen: bool | None = None,
    all_parts: bool = False,
    folds: int = 5,
    progress: Progress = silent,
) -> list[Accuracy]:
    """Cross-validate each architecture in `sources` on the same pairs, in `base`'s tokens."""
    examples = folder.examples(*(PARTS if all_parts else ["rescorer"]))
    vocabulary = Vocabulary(load_tokenizer(base))
    folded = fold_pairs(
        examples, vocabulary, folds=folds, max_tokens=training.max_tokens, seed=training.seed
    )
    logits = {}
    for number, (architecture, source) in enumerate(sources.items()):
        learner = make_learner(
            architecture,
            source,
            folded.pairs,
            vocabulary,
            training=training,
            frozen=_is_frozen(frozen),
            progress=_share(progress, 2 * number, 2 * len(sources)),
        )
        share = _share(progress, 2 * number + 1, 2 * len(sources))
        logits[architecture] = cross_validate(learner, folded, progress=share)
    return accuracy_table(folded.pairs, logits)


def _is_frozen(asked: bool | None) -> bool:
    return best_device().type == "cpu" if asked is None else asked


def _refuse_to_replace(path: Path, again: bool) -> None:
    if path.exists() and not again:
        raise InputError(f"{path} is trained already. Give --again to replace it.")


def _share(progress: Progress, number: int, count: int) -> Progress:
    """Progress through one of `count` equal steps, as progress through them all."""
    return lambda done, total: progress(1000 * number + 1000 * done // total, 1000 * count)
