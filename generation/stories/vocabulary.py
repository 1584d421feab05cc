"""The plot model's tokenizer with our tags, which every rescorer reads through too."""

from collections.abc import Sequence
from functools import cached_property
from hashlib import sha256
from itertools import takewhile

import torch
from transformers import AddedToken, PreTrainedModel, PreTrainedTokenizerBase

from generation.stories.notation import (
    ENTITY,
    EVENT_BREAK,
    PROMPT_END,
    TAGS,
    VERB,
    respace,
    untagged,
)
from generation.stories.pretrained import word_embeddings

PROMPT_TOKENS = 128

# A new tag starts with the meaning of the punctuation nearest to it, not with noise.
_TAG_MEANINGS = dict(zip(TAGS, (" *", " :", " =", " -", ".", "\n", "\n"), strict=True))


class Vocabulary:
    def __init__(self, tokenizer: PreTrainedTokenizerBase) -> None:
        tokenizer.add_tokens([AddedToken(tag, lstrip=True, normalized=False) for tag in TAGS])
        self.tokenizer = tokenizer
        self.size = len(tokenizer)
        self.end: int = tokenizer.eos_token_id
        self.pad: int = tokenizer.pad_token_id
        self.verb_tag = self.encode(VERB)[-1]
        self.prompt_end = self.encode(PROMPT_END)[-1]
        #: The token that an entity's number follows.
        self.entity = self.encode(ENTITY)[-1]
        self.markers = frozenset(self.encode(" ".join((*TAGS, EVENT_BREAK, ENTITY))))

    def encode(self, text: str) -> list[int]:
        return _pieces(self.tokenizer, " " + text)

    def decode(self, ids: Sequence[int]) -> str:
        text = self.tokenizer.decode(
            list(ids), skip_special_tokens=True, clean_up_tokenization_spaces=False
        )
        return respace(str(text))

    def context(self, prompt: str) -> list[int]:
        """What a rescorer reads before the plot."""
        return [*self.encode(untagged(prompt))[:PROMPT_TOKENS], self.prompt_end]

    def source(self, prompt: str, plot: str | None = None, *, limit: int) -> list[int]:
        """What a sequence-to-sequence model reads: a prompt, or `prompt <EOT> plot`."""
        body = self.context(prompt)
        body = body[:-1] if plot is None else body + self.encode(plot)
        return [*self.opening, *body[: limit - len(self.opening) - 1], self.end]

    def target(self, text: str, *, limit: int) -> list[int]:
        """What it learns to write. A text that was cut short does not teach it to stop there."""
        return [*self.opening, *self.encode(text), self.end][:limit]

    @cached_property
    def opening(self) -> list[int]:
        """The tokens that the model expects before any text: `<s>` for BART, none for T5."""
        special = set(self.tokenizer.all_special_ids) - {self.tokenizer.unk_token_id}
        return list(takewhile(special.__contains__, self.tokenizer("a")["input_ids"]))

    @cached_property
    def fingerprint(self) -> str:
        return sha256(repr(sorted(self.tokenizer.get_vocab().items())).encode()).hexdigest()[:16]

    def teach_tags(self, model: PreTrainedModel, known: int) -> None:
        """Give a model whose tokenizer had `known` tokens an embedding for each tag."""
        if self.size > len(word_embeddings(model).weight):
            model.resize_token_embeddings(self.size, mean_resizing=False)
        layers = (word_embeddings(model), model.get_output_embeddings())
        with torch.no_grad():
            for tag, meaning in _TAG_MEANINGS.items():
                if (token := self.encode(tag)[-1]) >= known:
                    pieces = _pieces(self.tokenizer, meaning) or [self.end]
                    for layer in layers:
                        layer.weight[token] = layer.weight[pieces].mean(0)

    def translate(self, table: torch.Tensor, tokenizer: PreTrainedTokenizerBase) -> torch.Tensor:
        """Another model's embeddings in the order of our ids, then its own start and end tokens.

        A piece that both tokenizers have keeps its embedding, which is nearly all of them between
        BART, RoBERTa and GPT-2. Any other gets the mean of the pieces that spell it.
        """
        theirs = tokenizer.get_vocab()
        start = _first(tokenizer.cls_token_id, tokenizer.bos_token_id, tokenizer.eos_token_id)
        end = _first(tokenizer.sep_token_id, tokenizer.eos_token_id)
        bags: list[list[int]] = []
        for piece in self.tokenizer.convert_ids_to_tokens(list(range(self.size))):
            if piece in theirs:
                bags.append([theirs[piece]])
            else:
                spelling = _TAG_MEANINGS.get(piece) or self._spelling(piece)
                bags.append(_pieces(tokenizer, spelling) or [end])
        bags += [[start], [end]]
        offsets = torch.tensor([0, *map(len, bags[:-1])]).cumsum(0)
        flat = torch.tensor([token for bag in bags for token in bag])
        return torch.nn.functional.embedding_bag(flat, table.detach(), offsets, mode="mean")

    def _spelling(self, piece: str) -> str:
        # Decoded alone, a piece would lose the space that it starts with.
        return self.tokenizer.convert_tokens_to_string(["a", piece])[1:]


def _pieces(tokenizer: PreTrainedTokenizerBase, text: str) -> list[int]:
    encoded = tokenizer(text, add_special_tokens=False, split_special_tokens=True, verbose=False)
    return list(encoded["input_ids"])


def _first(*tokens: int | None) -> int:
    return next((token for token in tokens if token is not None), 0)
