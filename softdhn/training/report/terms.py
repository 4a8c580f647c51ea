"""What a report's terms mean, for a reader who has not read the docs."""

from softdhn.models.problems.base import HistogramProblem
from softdhn.nn.metrics import metric_class

_METRICS = {
    "mse_x100": "The squared gap between a predicted and a true share, averaged over the bins, "
    "times 100.",
    "w1": "How much of the histogram must move, times how far, to make it the true one.",
    "total_variation": "The share of the histogram that is in the wrong bins.",
    "kl": "The Kullback–Leibler divergence. It is large if a true bin was predicted to be empty.",
    "chebyshev": "The largest gap between a predicted and a true share.",
    "clark": "The gaps relative to their bins' sizes, as the root of their sum of squares.",
    "canberra": "The sum of the gaps relative to their bins' sizes.",
    "cosine": "The cosine of the angle between the two histograms. It is 1 if they are the same.",
    "intersection": "The share of the histogram that is in the right bins.",
    "accuracy": "How often the largest predicted bin is the right one.",
    "log_loss": "How surprising the truth was: −log of the share that was predicted for it.",
    "rps": "An error for ordered bins, by which a near miss costs less than a far one.",
}
# By `Problem.baseline_name`.
_GUESSES = {
    "class prior": "gives every vertex the same histogram, the typical one in training",
    "topic prior": "gives every hyperedge the shares that the topics have in training",
    "smoothed counts": "gives each vertex its own training counts, drawn toward those of all",
}


def metric_meaning(name: str) -> str:
    better = "Higher" if metric_class(name).higher_is_better else "Lower"
    return f"{_METRICS[name]} {better} is better."


def guessing_meaning(problem: HistogramProblem) -> str:
    """What the baseline does, as the end of a sentence."""
    return _GUESSES[problem.baseline_name]


def glossary(problem: HistogramProblem) -> dict[str, str]:
    """The terms that this problem's report uses, in the dataset's own words where it has some."""
    vertex, hyperedge = problem.dataset.card.nouns or ("", "")
    bins = "a value on a scale, such as a rating" if problem.bins.are_ordered else "a topic"
    terms = {
        "Vertex": "What gets a histogram"
        + (f": here, each {vertex}." if vertex else ", such as an author or a film."),
        "Hyperedge": "A group of vertices"
        + (f": here, those of one {hyperedge}." if hyperedge else ", such as a paper's authors."),
        "Histogram, bin": f"Shares that add up to 1. Each is that of a bin, which is {bins}.",
        "Training, validation, test": f"The known {problem.unit} are split. The model learns from "
        "the training ones, the validation ones pick its epoch, and the test ones only score it.",
        "Epoch": "One pass of learning over the training data. The training loss is the error "
        "that it tries to lower.",
    }
    if problem.unit == "observations":
        terms["Observation"] = "One count in a vertex's histogram, such as one rating of a film."
    return terms
