"""Load Hugging Face models and folders: safetensors only, and never their code."""

from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path

import torch
import transformers
from safetensors import SafetensorError
from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForCausalLM,
    AutoModelForSeq2SeqLM,
    AutoTokenizer,
    PreTrainedConfig,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)
from transformers.utils.hub import cached_file

from evalsuite.core.errors import InputError


@contextmanager
def _loading(source: str | Path) -> Iterator[None]:
    transformers.logging.disable_progress_bar()
    try:
        yield
    except (OSError, ValueError, SafetensorError) as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".: ")
        raise InputError(
            f"Cannot load the model {str(source)!r}: {cause}. Give a Hugging Face name or a "
            "folder that has safetensors weights and a tokenizer, and needs no code of its own."
        ) from error


def load_tokenizer(source: str | Path, revision: str = "main") -> PreTrainedTokenizerBase:
    with _loading(source):
        tokenizer: PreTrainedTokenizerBase = AutoTokenizer.from_pretrained(
            source, revision=revision, trust_remote_code=False
        )
        # Where the files are missing, transformers makes a tokenizer that knows no word.
        if not tokenizer.decode(tokenizer("a")["input_ids"], skip_special_tokens=True):
            raise ValueError("its tokenizer's files are missing")
    return tokenizer


def load_config(source: str | Path, revision: str = "main") -> PreTrainedConfig:
    with _loading(source):
        config: PreTrainedConfig = AutoConfig.from_pretrained(
            source, revision=revision, trust_remote_code=False
        )
    return config


def load_writer(
    source: str | Path, revision: str = "main", *, dtype: torch.dtype = torch.float32
) -> PreTrainedModel:
    """A causal or sequence-to-sequence model that can write text."""
    seq2seq = load_config(source, revision).is_encoder_decoder
    kind = AutoModelForSeq2SeqLM if seq2seq else AutoModelForCausalLM
    with _loading(source):
        model: PreTrainedModel = kind.from_pretrained(
            source, revision=revision, dtype=dtype, use_safetensors=True, trust_remote_code=False
        )
    return model


def load_backbone(source: str | Path, *, dtype: torch.dtype = torch.float32) -> PreTrainedModel:
    """A model without its output layer."""
    verbosity = transformers.logging.get_verbosity()
    # It would otherwise report at length that the output layer was left out.
    transformers.logging.set_verbosity_error()
    try:
        with _loading(source):
            model: PreTrainedModel = AutoModel.from_pretrained(
                source, dtype=dtype, use_safetensors=True, trust_remote_code=False
            )
    finally:
        transformers.logging.set_verbosity(verbosity)
    return model


def revision_of(source: str | Path, revision: str = "main") -> str:
    """What identifies these weights: the hub's commit, or a digest of a folder's files."""
    if Path(source).is_dir():
        return folder_digest(Path(source))
    config = cached_file(source, "config.json", revision=revision, local_files_only=True)
    return Path(str(config)).parent.name


def folder_digest(folder: Path) -> str:
    digest = sha256()
    for path in sorted(folder.rglob("*.safetensors")):
        with path.open("rb") as file:
            while block := file.read(1 << 22):
                digest.update(block)
    return f"sha256:{digest.hexdigest()[:16]}"


def word_embeddings(model: PreTrainedModel) -> torch.nn.Embedding:
    words = model.get_input_embeddings()
    if not isinstance(words, torch.nn.Embedding):
        raise InputError(f"A {model.config.model_type} model does not read text. Choose another.")
    return words


def position_limit(config: PreTrainedConfig) -> int:
    """The most tokens that a model can read. Relative positions, as in T5, set no limit."""
    return int(getattr(config, "max_position_embeddings", None) or 1 << 20)
