"""Choosing the default text encoder by the language of the texts."""

from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Any

import pandas as pd

from softdhn.data.encoders.hub import ENGLISH_ENCODER, MULTILINGUAL_ENCODER

# The English model lost about 65 points of accuracy on Russian titles, and the multilingual one
# loses 4 on English papers (docs/encoder.md). So they break even near this share.
FOREIGN_SHARE = 0.05
# Of another language against English. None of the 5,853 titles of IJCAI and vispubdata reach 30.
FOREIGN_ODDS = 30
SAMPLED_TEXTS, SAMPLED_CHARACTERS = 1000, 500


def default_encoder(*groups: Iterable[str] | None) -> str:
    """The English model, unless some group of texts has a fair share in other languages."""
    if any(_foreign_share(group) >= FOREIGN_SHARE for group in groups if group is not None):
        return MULTILINGUAL_ENCODER
    return ENGLISH_ENCODER


@lru_cache(maxsize=4 * SAMPLED_TEXTS)  # a project asks again at each refit
def is_foreign(text: str) -> bool:
    """Whether the text is clearly not in English."""
    probabilities = dict(_identifier().rank(text[:SAMPLED_CHARACTERS]))
    not_foreign = probabilities["en"] + probabilities["zxx"]  # zxx is numbers, codes and markup
    return bool(max(probabilities.values()) > FOREIGN_ODDS * not_foreign)


def _foreign_share(texts: Iterable[str]) -> float:
    given = pd.Series(texts, dtype=str).dropna()
    sample = given.sample(min(len(given), SAMPLED_TEXTS), random_state=0)
    return sum(map(is_foreign, sample)) / max(len(sample), 1)


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
