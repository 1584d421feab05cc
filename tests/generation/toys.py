"""A toy world of stories, and models small enough to learn it in a second."""

import json
from dataclasses import asdict
from random import Random

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers

from generation.stories.corpus import PARTS
from generation.stories.notation import Example

TOPICS = ["sword", "ship", "crown", "lamp", "horse", "map"]
#: Each sentence's two events: who acts, and the verbs that they may use.
SCRIPT = [
    [(0, ["woke", "rose"]), (1, ["saw", "found"])],
    [(0, ["ran", "rode"]), (2, ["took", "stole"])],
    [(1, ["wept", "sang"]), (0, ["kept", "sold"])],
]


def toy_examples(count, *, seed=0):
    rng = Random(seed)
    examples = []
    for number in range(count):
        topic = TOPICS[number % len(TOPICS)]
        plot, story = [], []
        for (first, doings), (second, takings) in SCRIPT:
            did, took = rng.choice(doings), rng.choice(takings)
            plot.append(
                f"<A0> ent {first} <V> {did} # <A0> ent {second} <V> {took} <A1> {topic} <SENT>"
            )
            story.append(f"ent {first} She {did} and ent {second} he {took} the {topic}. <SENT>")
        prompt = f"Tale {rng.randrange(10)} {rng.randrange(10)} of the {topic}"
        examples.append(Example(prompt, " ".join(plot), " ".join(story)))
    return examples


def write_data(folder):
    folder.data.mkdir(parents=True)
    for seed, (part, count) in enumerate(zip(PARTS, (240, 12, 6, 120, 12), strict=True)):
        lines = [json.dumps(asdict(example)) + "\n" for example in toy_examples(count, seed=seed)]
        folder.part(part).write_text("".join(lines))
    folder.test_prompts.write_text("".join(f"Tale of the {topic}\n" for topic in TOPICS))


def tokenizer(*, like_t5=False):
    """Byte-level pieces as in BART, RoBERTa and GPT-2, or T5's kind, which shares none of them."""
    texts = [" ".join(asdict(e).values()) for e in toy_examples(60)]
    texts = [" " + " ".join(w for w in text.split() if w[0] != "<") for text in texts]
    core = Tokenizer(models.BPE(unk_token="<unk>"))
    if like_t5:
        core.pre_tokenizer, core.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    else:
        core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        core.decoder = decoders.ByteLevel()
    specials = ["<s>", "<pad>", "</s>", "<unk>"]
    trainer = trainers.BpeTrainer(
        special_tokens=specials, initial_alphabet=list("*:=-<>/Ċ"), show_progress=False
    )
    core.train_from_iterator(texts, trainer)
    core.post_processor = processors.TemplateProcessing(
        single="$A </s>" if like_t5 else "<s> $A </s>", special_tokens=[("<s>", 0), ("</s>", 2)]
    )
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=core,
        bos_token="<s>",
        pad_token="<pad>",
        eos_token="</s>",
        unk_token="<unk>",
    )


def save_model(kind, path, **more):
    """A model with random weights, large enough that its outputs depend on its input."""
    torch.manual_seed(0)
    words = tokenizer(like_t5=kind == "t5")
    common = {"vocab_size": len(words), "bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2}
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    sizes |= {"max_position_embeddings": 128, "initializer_range": 0.1}
    auto = transformers.AutoModelForSeq2SeqLM
    if kind in ("bart", "mbart"):
        halves = {"layers": 1, "attention_heads": 2, "ffn_dim": 64}
        sides = {f"{side}_{k}": v for side in ("encoder", "decoder") for k, v in halves.items()}
        config = transformers.AutoConfig.for_model(
            kind,
            d_model=32,
            max_position_embeddings=128,
            init_std=0.1,
            dropout=0.05,
            **sides,
            **common,
        )
    elif kind == "t5":
        config = transformers.T5Config(
            d_model=32,
            d_kv=16,
            d_ff=64,
            num_layers=2,
            num_heads=2,
            decoder_start_token_id=1,
            **common,
        )
    elif kind == "roberta":
        auto = transformers.AutoModel
        config = transformers.RobertaConfig(intermediate_size=64, **sizes, **common)
    else:
        auto = transformers.AutoModelForCausalLM
        if kind in ("llama", "mistral"):
            more |= {"intermediate_size": 64, "num_key_value_heads": 1}
        config = transformers.AutoConfig.for_model(kind, **sizes, **more, **common)
    auto.from_config(config).save_pretrained(path)
    words.save_pretrained(path)
    return str(path)
