"""A sequence-to-sequence model, driven one token at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import torch
from transformers import DynamicCache, EncoderDecoderCache, PreTrainedModel
from transformers.modeling_outputs import BaseModelOutput

from evalsuite.core.errors import InputError
from generation.stories.caches import ReservedCache
from generation.stories.pretrained import load_tokenizer, load_writer, position_limit
from generation.stories.runtime import best_device, best_dtype, on_best_device, padded
from generation.stories.streamlining import streamline
from generation.stories.vocabulary import Vocabulary


@dataclass(frozen=True)
class Writer:
    model: PreTrainedModel
    vocabulary: Vocabulary

    @classmethod
    def load(cls, source: str | Path, *, dtype: torch.dtype = torch.float32) -> "Writer":
        """A pretrained or fine-tuned model on the best device, able to read and write our tags."""
        model = load_writer(source, dtype=dtype)
        if not model.config.is_encoder_decoder:
            raise InputError(
                f"{source} is not a sequence-to-sequence model. Use one such as facebook/bart-base."
            )
        tokenizer = load_tokenizer(source)
        known = len(tokenizer)
        vocabulary = Vocabulary(tokenizer)
        vocabulary.teach_tags(model, known)
        return cls(on_best_device(model), vocabulary)

    @classmethod
    def for_decoding(cls, source: str | Path) -> "Writer":
        return cls.load(source, dtype=best_dtype(best_device())).streamlined()

    def streamlined(self) -> "Writer":
        # The encoder runs once, on many rows, and would gain nothing for the memory.
        streamline(self.model.get_decoder())
        streamline(self.model.get_output_embeddings())
        return self

    @property
    def limit(self) -> int:
        return position_limit(self.model.config)

    @property
    def start(self) -> int:
        """What the decoder reads first. mBART names none, and fine-tuning can teach it any."""
        named = getattr(self.model.config, "decoder_start_token_id", None)
        return self.vocabulary.end if named is None else int(named)

    @cached_property
    def never(self) -> torch.Tensor:
        """Tokens that are no part of a text: unknown, padding, masks and spare embedding rows."""
        vocabulary = self.vocabulary
        rows = self.model.get_output_embeddings().weight.shape[0]
        tokens = {*vocabulary.tokenizer.all_special_ids, *range(vocabulary.size, rows)}
        tokens = (tokens | {vocabulary.prompt_end}) - {vocabulary.end}
        return torch.tensor(sorted(tokens), device=self.model.device)


class Writing:
    """A batch of texts under way."""

    def __init__(self, writer: Writer, sources: Sequence[Sequence[int]], max_tokens: int) -> None:
        self.model = writer.model
        device = self.model.device
        opening = [writer.start, *writer.vocabulary.opening]
        if len(opening) + max_tokens > writer.limit:
            raise InputError(
                f"This model can write {writer.limit - len(opening)} tokens, not {max_tokens}. "
                "Lower the length."
            )
        ids, mask = padded(sources, device, fill=writer.vocabulary.pad)
        self.mask = mask.long()
        self.encoded = self.model.get_encoder()(input_ids=ids, attention_mask=self.mask)[0]
        self.tokens = torch.tensor([opening] * len(sources), device=device)
        self.written = ReservedCache(len(opening) + max_tokens)
        self.cache = EncoderDecoderCache(self.written, DynamicCache())

    def logits(self) -> torch.Tensor:
        """Of the next token. Call this once for each `advance`."""
        logits: torch.Tensor = self.model(
            encoder_outputs=BaseModelOutput(last_hidden_state=self.encoded),
            attention_mask=self.mask,
            decoder_input_ids=self.tokens,
            cache=self.cache,
            use_cache=True,
        ).logits
        return logits[:, -1]

    def advance(self, tokens: torch.Tensor) -> None:
        self.tokens = tokens[:, None]

    def keep(self, rows: torch.Tensor) -> None:
        self.written.keep(rows)
        self.cache.cross_attention_cache.batch_select_indices(rows)
        self.mask, self.encoded = self.mask[rows], self.encoded[rows]
        self.tokens = self.tokens[rows]
