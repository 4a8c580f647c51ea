"""The tables of docs/results.md: python benchmarks/few_ratings.py ml-latest-small

In each draw, 300 random films with 30 or more ratings keep only a few. Their other ratings are
removed from the file, and are the truth.
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from softdhn.data.dataset import Dataset
from softdhn.data.importers.rating_files import Layout, read_items, read_ratings
from softdhn.data.importers.ratings import MAX_LINKS, MAX_RATERS, ratings_source
from softdhn.models.outcome import Outcome
from softdhn.training.fit import Fit

FILMS, FEWEST, MANY = 300, 30, 100
SHRINKAGES, TUNING_DRAWS = (0.25, 0.5, 1, 2, 3, 4, 6, 8, 12), (100, 101, 102)
STARS = np.arange(1, 11) / 2

Draw = tuple[pd.DataFrame, pd.DataFrame]  # the known ratings, and each film's hidden counts


def drawn(ratings: pd.DataFrame, kept: int, seed: int) -> Draw:
    random, sizes = np.random.RandomState(seed), ratings["item"].value_counts().sort_index()
    films = random.choice(sizes.index[sizes >= FEWEST], FILMS, replace=False)
    places = ratings.sample(frac=1, random_state=random).groupby("item").cumcount().sort_index()
    hidden = ratings["item"].isin(films) & (places >= kept)
    return ratings[~hidden], counted(ratings[hidden])


def first_ratings(ratings: pd.DataFrame, kept: int, seed: int) -> Draw:
    """The same films keep their earliest ratings."""
    places = ratings.sort_values("time", kind="stable").groupby("item").cumcount().sort_index()
    hidden = ratings["item"].isin(drawn(ratings, kept, seed)[1].index) & (places >= kept)
    return ratings[~hidden], counted(ratings[hidden])


def counted(ratings: pd.DataFrame) -> pd.DataFrame:
    counts = ratings.groupby(["item", "rating"]).size().unstack(fill_value=0)
    return counts.reindex(columns=STARS, fill_value=0)


def errors(predicted: np.ndarray, hidden: pd.DataFrame) -> pd.DataFrame:
    """For each film. The squared error is less what the hidden ratings' own noise adds to it."""
    sizes = hidden.to_numpy().sum(1, keepdims=True)
    true = hidden.to_numpy() / sizes
    noise = true * (1 - true) / (sizes - 1)
    return pd.DataFrame(
        {
            "W₁": np.abs((predicted - true).cumsum(1)).sum(1) / 2,
            "log loss": -(true * np.log(predicted.clip(min=1e-12))).sum(1),
            "100 × MSE": 100 * ((predicted - true) ** 2 - noise).mean(1),
        }
    )


def regression(known: pd.DataFrame, films: pd.Index, shrinkage: float) -> np.ndarray:
    """Each rating is regressed on the shrunk mean of its film's other ratings."""
    centred = known["rating"] - known["rating"].mean()
    sums, sizes = (centred.groupby(known["item"]).agg(how) for how in ("sum", "size"))
    others = (known["item"].map(sums) - centred) / (known["item"].map(sizes) - 1 + shrinkage)
    model = LogisticRegression(C=100).fit(
        others.to_numpy()[:, None], (2 * known["rating"]).astype(int)
    )
    return model.predict_proba((sums / (sizes + shrinkage))[films].to_numpy()[:, None])


def tuned_regression(draw: Callable[[int], Draw]) -> Callable[..., np.ndarray]:
    """Tuned for W₁, on the draws that softdhn's own settings were chosen on."""
    draws = [draw(seed) for seed in TUNING_DRAWS]

    def error(shrinkage: float) -> float:
        return sum(errors(regression(k, h.index, shrinkage), h)["W₁"].mean() for k, h in draws)

    return partial(regression, shrinkage=min(SHRINKAGES, key=error))


def datasets(known: pd.DataFrame, movies: Path) -> dict[str, Dataset]:
    source = ratings_source(known, 1, MAX_LINKS, MAX_RATERS)
    frames, members = source.frames, source.frames["members"]
    changes = {
        "": {},
        ", `--items`": {"vertices": read_items(movies, known["item"], Layout(), [])},
        ", no `rating` column": {"members": members.drop(columns="rating")},
    }
    return {
        name: source._replace(frames=frames | changed).assemble("films")
        for name, changed in changes.items()
    }


def fitted(dataset: Dataset, method: str, learn_from: str = "counts") -> Outcome:
    fit = Fit.from_options(
        {"method": method, "data": {"learn_from": learn_from, "all_labels": True}}, dataset
    )
    fit.train()
    return fit.outcome()


def results(draw: Draw, movies: Path, baseline: Callable, methods: list[str]) -> Iterator[dict]:
    known, hidden = draw
    everyone = np.tile(counted(known).sum() / len(known), (len(hidden), 1))
    yield {"method": "One histogram for all", **errors(everyone, hidden).mean()}
    regressed = errors(baseline(known, hidden.index), hidden)
    yield {"method": "Regression on the film's mean", **regressed.mean()}
    forms = datasets(known, movies)
    runs = [("prior", ""), *((method, ", `--items`") for method in methods)]
    for method, form in runs + [("mix-dhn", form) for form in forms]:
        outcome = fitted(forms[form], method)
        shares = outcome.frame().set_index("vertex").loc[hidden.index].iloc[:, 1:].to_numpy()
        row = {"method": f"`{method}`{form}", **(each := errors(shares, hidden)).mean()}
        if outcome.radii is not None:
            radii = outcome.radii.set_index("vertex")["radius"][hidden.index].to_numpy()
            row |= {"radius": radii.mean(), "coverage": np.mean(each["W₁"] <= radii)}
        yield row


def agreement(ratings: pd.DataFrame, movies: Path) -> Iterator[dict]:
    """With every rating known: the estimated means of much-rated films, against their own."""
    counts = counted(ratings).loc[lambda each: each.sum(axis=1) >= MANY]
    own = counts @ STARS / counts.sum(axis=1)
    for form, dataset in datasets(ratings, movies).items():
        outcome = fitted(dataset, "mix-dhn")
        means = outcome.frame().set_index("vertex").loc[own.index].iloc[:, 1:].to_numpy() @ STARS
        slope, gap = np.polyfit(own, means, 1)[0], (means - own).abs().max()
        yield {"method": f"`mix-dhn`{form}", "films": len(own), "slope": slope, "largest gap": gap}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--draws", type=int, nargs="+", default=range(5))
    parser.add_argument("--methods", nargs="*", default=["kl-dhn"], help="beside mix-dhn")
    parser.add_argument("--earliest", action="store_true", help="keep each film's first ratings")
    options = parser.parse_args()
    ratings = read_ratings(options.folder, Layout(), [])
    slopes = pd.DataFrame(agreement(ratings, options.folder / "movies.csv"))
    print(slopes.round(3).to_string(index=False), flush=True)
    for kept in (2, 10):
        draw = partial(first_ratings if options.earliest else drawn, ratings, kept)
        setup = options.folder / "movies.csv", tuned_regression(draw), options.methods
        rows = pd.DataFrame(row for seed in options.draws for row in results(draw(seed), *setup))
        print(f"{kept} kept; the regression's shrinkage is {setup[1].keywords['shrinkage']}")
        print(rows.groupby("method", sort=False).mean().round(3).to_string(), flush=True)
