"""Text from any causal or sequence-to-sequence model that transformers can load."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import cached_property
from pathlib import Path

import torch
from transformers import GenerationConfig, LogitsProcessor, LogitsProcessorList, PreTrainedModel

from evalsuite.core.errors import InputError
from generation.stories.generators import Generated
from generation.stories.pretrained import (
    load_config,
    load_tokenizer,
    load_writer,
    position_limit,
    revision_of,
)
from generation.stories.runtime import Batcher, best_device, best_dtype, on_best_device, padded
from generation.stories.sampling import Sampler
from generation.stories.settings import Sampling

_TOKEN_SETTINGS = (
    "bos_token_id",
    "eos_token_id",
    "pad_token_id",
    "decoder_start_token_id",
    "forced_bos_token_id",
)


class _SeededDraw(LogitsProcessor):
    """Leaves greedy search only the token that each row's own noise has drawn."""

    def __init__(self, sampler: Sampler) -> None:
        self.sampler = sampler

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        tokens, shortlisted = self.sampler.shortlist(scores)
        drawn = tokens.gather(1, self.sampler.perturb(shortlisted).argmax(1, keepdim=True))
        return torch.full_like(scores, -torch.inf).scatter_(1, drawn, 0)


class LocalGenerator:
    def __init__(self, name: str, *, batch_size: int) -> None:
        self.name, _, revision = (name, "", "") if Path(name).is_dir() else name.partition("@")
        self.source = self.name, revision or "main"
        config = load_config(*self.source)
        self.causal, self.limit = not config.is_encoder_decoder, position_limit(config)
        self.tokenizer = load_tokenizer(*self.source)
        self.pad: int = self.tokenizer.pad_token_id or self.tokenizer.eos_token_id or 0
        self.batcher = Batcher(batch_size)

    @cached_property
    def model(self) -> PreTrainedModel:
        model = load_writer(*self.source, dtype=best_dtype(best_device()))
        # A model's own defaults (beams, penalties, bans) would act without being recorded.
        tokens = {key: getattr(model.generation_config, key, None) for key in _TOKEN_SETTINGS}
        if tokens["pad_token_id"] is None:
            tokens["pad_token_id"] = self.pad
        model.generation_config = GenerationConfig(**tokens)
        return on_best_device(model)

    @cached_property
    def revision(self) -> str:
        return revision_of(*self.source)

    def generate(
        self, prompts: Sequence[str], *, sampling: Sampling, seeds: Sequence[int]
    ) -> Iterator[Generated]:
        requests = [
            (self._encode(prompt, sampling), seed)
            for prompt, seed in zip(prompts, seeds, strict=True)
        ]
        return self.batcher.stream(lambda batch: self._write(batch, sampling), requests)

    def _encode(self, prompt: str, sampling: Sampling) -> list[int]:
        chat = bool(self.tokenizer.chat_template)
        text = prompt
        if chat:
            turns = [{"role": "user", "content": prompt}]
            text = str(
                self.tokenizer.apply_chat_template(
                    turns, tokenize=False, add_generation_prompt=True, enable_thinking=False
                )
            )
        ids = list(self.tokenizer(text, add_special_tokens=not chat, verbose=False)["input_ids"])
        needed = (sum if self.causal else max)((len(ids), sampling.max_tokens + 1))
        if not ids:
            raise InputError("A prompt is empty. Give each one some text.")
        if needed > self.limit:
            raise InputError(
                f"{self.name} reads {self.limit} tokens at most, but the prompt "
                f"{prompt[:40]!r} has {len(ids)} and up to {sampling.max_tokens} are to be "
                "written. Shorten the prompt or lower max_tokens."
            )
        return ids

    @torch.inference_mode()
    def _write(self, batch: Sequence[tuple[list[int], int]], sampling: Sampling) -> list[Generated]:
        rows, seeds = zip(*batch, strict=True)
        ids, mask = padded(rows, self.model.device, fill=self.pad, left=self.causal)
        written = self.model.generate(  # type: ignore[operator]
            input_ids=ids,
            attention_mask=mask.long(),
            max_new_tokens=sampling.max_tokens,
            min_new_tokens=sampling.min_tokens,
            logits_processor=LogitsProcessorList([_SeededDraw(Sampler(sampling, seeds))]),
        )
        texts = self.tokenizer.batch_decode(
            written[:, ids.shape[1] :] if self.causal else written, skip_special_tokens=True
        )
        return [
            Generated(text.strip(), self.name, self.revision, asdict(sampling), seed)
            for text, seed in zip(texts, seeds, strict=True)
        ]
