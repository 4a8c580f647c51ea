"""How good the inferred topics are, in plain words."""

import math
from collections.abc import Iterator

import numpy as np

from softdhn.bibliography.topics import OTHER
from softdhn.data.dataset import Dataset
from softdhn.models.problems.hyperedges.split import FEWEST_TOPICS
from softdhn.models.settings import PROJECT_METHOD
from softdhn.profiles.topics.accuracy import Accuracy
from softdhn.profiles.topics.estimate import Trust
from softdhn.profiles.topics.labels import Audit
from softdhn.profiles.topics.model import TopicModel
from softdhn.profiles.wording import Noun, Nouns, in_ten

CONVINCING = 1.645  # standard errors, for 95% on one side
WORTHWHILE = 0.05  # of the baseline's log loss; even shuffled topics can gain a little
FEWEST_TO_DOUBT_NAMES = 20  # labels
WIDEST_FOR_A_FIGURE = 0.2  # of the range; "7 in 10" is read as within a tenth
MOST_LISTED = 10  # topics
NOT_KNOWN = "The accuracy is not yet known."


def topic_trust(dataset: Dataset, model: TopicModel, accuracy: Accuracy | None) -> Trust:
    """The verdict on a topic model. With no `accuracy`, it says what would give one."""
    assert dataset.bins is not None
    paper = Nouns.from_dataset(dataset).hyperedge
    basis = _basis(paper, model)
    if accuracy is None and model.audit.needs_sample:
        return Trust(basis, NOT_KNOWN, (_sampling_advice(paper, model.audit),))
    if accuracy is None:
        advice = (
            f"With {FEWEST_TOPICS} labelled {paper.many} there is a first range. About 30 tell the "
            "accuracy to within 20 points either way, and 150 to within 10."
        )
        return Trust(basis, NOT_KNOWN, (advice, *_on_outliers(paper, dataset.bins.names, model)))

    baseline = float(model.topics.unlabelled.mean(0).max())
    ends = f"{accuracy.low:.0%} and {accuracy.high:.0%}"
    if accuracy.high - accuracy.low > WIDEST_FOR_A_FIGURE:
        headline = f"Between {ends} of the unlabelled {paper.many} get the right topic."
        more = f"The best estimate is {in_ten(accuracy.mean)}, and more labels will narrow it."
    else:
        headline = f"About {in_ten(accuracy.mean)} unlabelled {paper.many} get the right topic."
        more = f"That is likely between {ends}."
    measured = (
        f"{more} Always guessing the commonest topic would get {in_ten(baseline)}. Both are "
        "estimated by hiding known topics from the model."
    )
    trust = Trust(
        basis,
        headline,
        (measured, *_by_topic(paper, dataset.bins.names, accuracy)),
        accuracies=(accuracy.mean, baseline),
        accuracy_range=(accuracy.low, accuracy.high),
    )
    is_better = accuracy.low > baseline or _beats_guessing(model)
    return trust if is_better else trust.no_better_than("guessing")


def _basis(paper: Noun, model: TopicModel) -> str:
    labels = model.topics.labels
    known = len(labels.rows)
    inferred = np.count_nonzero(model.topics.unlabelled.any(1))
    if not known:
        return (
            f"No {paper.one} is labelled yet. From the names of {labels.is_named.sum():,} topics "
            f"alone, the topics of {inferred:,} were inferred."
        )
    source = "them and the topics' names" if any(labels.names) else "them"
    return (
        f"{paper.counted(known)} {'is' if known == 1 else 'are'} labelled, with {labels.bins:,} "
        f"topics. From {source}, {PROJECT_METHOD} inferred the topic of the other {inferred:,}."
    )


def _sampling_advice(paper: Noun, audit: Audit) -> str:
    """Why the labels cannot tell the accuracy, and what would."""
    cause = f"Many suggested {paper.many} were left blank, so the labelled ones are no fair sample."
    if audit.difference:
        cause = (
            f"The labelled {paper.many} differ from the others in their {audit.difference}, so "
            "they do not show how well the others are inferred."
        )
    steps = []
    if len(audit.to_ask):
        steps.append(f"the first {len(audit.to_ask)} of the suggestions")
    if len(audit.unanswered):
        steps.append(f"the {len(audit.unanswered)} that were skipped")
    return (
        f"{cause} A random sample settles it: label {' and '.join(steps)}. Answer each, with "
        f"{OTHER} for one in none of your topics."
    )


def _on_outliers(paper: Noun, names: list[str], model: TopicModel) -> Iterator[str]:
    probabilities = model.topics.unlabelled
    if OTHER in names:
        count = int((probabilities.argmax(1) == names.index(OTHER)).sum())
        yield f"Like none of your topics, and so {OTHER}: {paper.counted(count)}."
    else:
        yield f"Until some are labelled {OTHER}, all {paper.many} are taken to be in your topics."
    if unread := int((~probabilities.any(1)).sum()):
        yield f"With no text that can be read, and so no topic: {paper.counted(unread)}."


def _by_topic(paper: Noun, names: list[str], accuracy: Accuracy) -> list[str]:
    """Precision and recall. If most papers are `Other`, accuracy is high with no topic found."""
    figures = [
        f"{name} {precision:.0%} and {recall:.0%}" if recall > 0 else f"{name} is given to none"
        for name, precision, recall in zip(names, accuracy.precision, accuracy.recall, strict=True)
        if name != OTHER and not np.isnan(recall)
    ]
    if OTHER not in names or not figures:
        return []
    rest = "; the rest are in metrics.json" if len(figures) > MOST_LISTED else ""
    return [
        f"That counts the {paper.many} that are rightly {OTHER}. Each topic's precision (how many "
        "of those given it belong there) and recall (how many of its own are found) are about: "
        f"{'; '.join(figures[:MOST_LISTED])}{rest}."
    ]


def _beats_guessing(model: TopicModel) -> bool:
    """Whether the held-out log loss beats guessing. With names, it has the benefit of the doubt."""
    labels = model.topics.labels
    tests = labels.representative
    true = labels.topics[tests].numpy()
    prior = labels.prior.numpy()
    gains = (true * np.log(model.topics.held_out[tests].clip(1e-9) / prior)).sum(1)
    needed = WORTHWHILE * -(true @ np.log(prior)).mean()
    if any(labels.names):
        return bool(len(gains) < FEWEST_TO_DOUBT_NAMES or gains.mean() > needed)
    standard_error = gains.std(ddof=1) / math.sqrt(len(gains))
    return bool(gains.mean() - CONVINCING * standard_error > needed)
