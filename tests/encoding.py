"""Encoders for tests, which need no download."""

import re
import zlib
from functools import cache

import numpy as np


@cache
def _vector_of(word, width):
    return np.random.default_rng(zlib.crc32(word.encode())).normal(size=width)


class WordHasher:
    """Stands in for a `SentenceEncoder`: texts that share words get like vectors."""

    name = "word-hasher"

    def __init__(self, width=64):
        self.width, self.cached = width, []

    def encode(self, texts, cache=True, reading="document"):
        texts = [text if isinstance(text, str) else "" for text in texts]
        self.cached += texts if cache else []
        rows = np.zeros((len(texts), self.width), np.float32)
        for row, text in zip(rows, texts, strict=True):
            for word in re.findall(r"\w+", text.lower()):
                row += _vector_of(word, self.width)
        return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(min=1e-12)


def write_encoder(folder, texts, width=64):
    """A real sentence-transformers folder: the mean of a random vector for each word of `texts`."""
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import StaticEmbedding
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

    words = ["[UNK]", *sorted({w for text in texts for w in re.findall(r"\w+", text.lower())})]
    tokenizer = Tokenizer(models.WordLevel({word: n for n, word in enumerate(words)}, "[UNK]"))
    tokenizer.normalizer = normalizers.Lowercase()
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    weights = WordHasher(width).encode(words)
    weights[0] = 0
    model = SentenceTransformer(modules=[StaticEmbedding(tokenizer, weights)], device="cpu")
    model.save(str(folder), create_model_card=False)
    return folder


def write_transformer(folder, words, longest):
    """A real sentence-transformers folder: a BERT of one random layer, which reads few pieces."""
    import torch
    from sentence_transformers import SentenceTransformer
    from transformers import BertConfig, BertModel, BertTokenizer

    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words]
    BertTokenizer({piece: n for n, piece in enumerate(pieces)}).save_pretrained(folder / "bert")
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 1}
    torch.manual_seed(0)
    bert = BertModel(BertConfig(vocab_size=len(pieces), num_hidden_layers=1, **sizes))
    bert.save_pretrained(folder / "bert")
    model = SentenceTransformer(str(folder / "bert"), device="cpu")
    model.max_seq_length = longest
    model.save(str(folder / "model"), create_model_card=False)
    return folder / "model"
