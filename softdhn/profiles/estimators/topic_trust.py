"""How good the inferred topics are, in plain words."""

import math

import numpy as np

from softdhn.bibliography.topics import OTHER
from softdhn.data.dataset import Dataset
from softdhn.models.problems.hyperedges.split import FEWEST_TOPICS
from softdhn.profiles.audit import Audit
from softdhn.profiles.estimators.fits import METHOD
from softdhn.profiles.estimators.topic_model.accuracy import Accuracy
from softdhn.profiles.estimators.topic_model.model import TopicModel
from softdhn.profiles.topics.estimate import Trust
from softdhn.profiles.wording import Nouns, in_ten

CONVINCING = 1.645  # standard errors, for 95% on one side
WORTHWHILE = 0.05  # of the baseline's log loss; even shuffled topics can gain a little
FEWEST_TO_DOUBT_NAMES = 20  # labels
WIDEST_FOR_A_FIGURE = 0.2  # of the range; "7 in 10" is read as within a tenth
MOST_LISTED = 10  # topics
NOT_KNOWN = "The accuracy is not yet known."


def topic_trust(dataset: Dataset, model: TopicModel, accuracy: Accuracy | None) -> Trust:
    nouns = Nouns.of(dataset)
    papers, basis = nouns.hyperedge.many, _basis(nouns, model)
    if accuracy is None and model.labels.audit.needs_sample:
        return Trust(basis, NOT_KNOWN, _sampling(papers, model.labels.audit))
    if accuracy is None:
        advice = (
            f"With {FEWEST_TOPICS} labelled {papers} there is a first range. About 30 tell the "
            "accuracy to within 20 points either way, and 150 to within 10."
        )
        return Trust(basis, NOT_KNOWN, (advice, *_outside_the_topics(dataset, model)))

    baseline = float(model.unknown.mean(0).max())
    ends = f"{accuracy.low:.0%} and {accuracy.high:.0%}"
    if accuracy.high - accuracy.low > WIDEST_FOR_A_FIGURE:
        headline = f"Between {ends} of the unlabelled {papers} get the right topic."
        other_form = (
            f"The best estimate is {in_ten(accuracy.mean)}, and more labels will narrow it."
        )
    else:
        headline = f"About {in_ten(accuracy.mean)} unlabelled {papers} get the right topic."
        other_form = f"That is likely between {ends}."
    measured = (
        f"{other_form} Always guessing the commonest topic would get {in_ten(baseline)}. Both are "
        "estimated by hiding known topics from the model."
    )
    trust = Trust(
        basis,
        headline,
        (measured, *_topic_by_topic(dataset, papers, accuracy)),
        accuracies=(accuracy.mean, baseline),
        accuracy_range=(accuracy.low, accuracy.high),
    )
    is_better = accuracy.low > baseline or _beats_guessing(model)
    return trust if is_better else trust.no_better_than("guessing")


def _sampling(papers: str, audit: Audit) -> tuple[str, ...]:
    """Why the labels cannot tell the accuracy, and what would."""
    cause = f"Many suggested {papers} were left blank, so the labelled ones are no fair sample."
    if audit.difference:
        cause = (
            f"The labelled {papers} differ from the others in their {audit.difference}, so they "
            "do not show how well the others are inferred."
        )
    steps = []
    if len(audit.to_ask):
        steps.append(f"the first {len(audit.to_ask)} of the suggestions")
    if len(audit.unanswered):
        steps.append(f"the {len(audit.unanswered)} that were skipped")
    remedy = (
        f"A random sample settles it: label {' and '.join(steps)}. Answer each, with {OTHER} for "
        "one in none of your topics."
    )
    return (f"{cause} {remedy}",)


def _outside_the_topics(dataset: Dataset, model: TopicModel) -> list[str]:
    assert dataset.bins is not None
    paper, names, chances = Nouns.of(dataset).hyperedge, dataset.bins.names, model.unknown
    lines = [f"Until some are labelled {OTHER}, all {paper.many} are taken to be in your topics."]
    if OTHER in names:
        count = int((chances.argmax(1) == names.index(OTHER)).sum())
        lines = [f"Like none of your topics, and so {OTHER}: {paper.counted(count)}."]
    unread = int((~chances.any(1)).sum())
    if unread:
        lines.append(f"With no text that can be read, and so no topic: {paper.counted(unread)}.")
    return lines


def _basis(nouns: Nouns, model: TopicModel) -> str:
    labels, paper = model.labels, nouns.hyperedge
    known, unknown = len(labels.rows), np.count_nonzero(model.unknown.any(1))
    if not known:
        return (
            f"No {paper.one} is labelled yet. From the names of {labels.is_named.sum():,} topics "
            f"alone, the topics of {unknown:,} were inferred."
        )
    source = "them and the topics' names" if any(labels.names) else "them"
    return (
        f"{paper.counted(known)} {'is' if known == 1 else 'are'} labelled, with {labels.bins:,} "
        f"topics. From {source}, {METHOD} inferred the topic of the other {unknown:,}."
    )


def _topic_by_topic(dataset: Dataset, papers: str, accuracy: Accuracy) -> list[str]:
    """Where most papers are `Other`, the accuracy is high even if no topic is ever found."""
    assert dataset.bins is not None
    if OTHER not in (names := dataset.bins.names):
        return []
    figures = [
        f"{name} {precision:.0%} and {recall:.0%}" if recall > 0 else f"{name} is given to none"
        for name, precision, recall in zip(names, accuracy.precision, accuracy.recall, strict=True)
        if name != OTHER and not np.isnan(recall)
    ]
    if not figures:
        return []
    rest = "; the rest are in metrics.json" * (len(figures) > MOST_LISTED)
    return [
        f"That counts the {papers} that are rightly {OTHER}. Each topic's precision (how many of "
        "those given it belong there) and recall (how many of its own are found) are about: "
        f"{'; '.join(figures[:MOST_LISTED])}{rest}."
    ]


def _beats_guessing(model: TopicModel) -> bool:
    """Labels alone must prove it. Names have the benefit of the doubt."""
    labels = model.labels
    true, prior = labels.topics[labels.typical].numpy(), labels.prior.numpy()
    gains = (true * np.log(model.held_out[labels.typical].clip(1e-9) / prior)).sum(1)
    needed = WORTHWHILE * -(true @ np.log(prior)).mean()
    if any(labels.names):
        return bool(len(gains) < FEWEST_TO_DOUBT_NAMES or gains.mean() > needed)
    return bool(gains.mean() - CONVINCING * gains.std(ddof=1) / math.sqrt(len(gains)) > needed)
