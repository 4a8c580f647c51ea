"""The table of docs/results.md: python benchmarks/discovery.py ijcai.csv.gz

The file has `title`, `authors`, `abstract` and `area`. Each method is asked for as many topics
as there are areas, and never sees those.
"""

import argparse
import time
from functools import partial

import pandas as pd
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

import softdhn
from softdhn.data.encoders.hub import ENGLISH_ENCODER
from softdhn.data.encoders.sentences import SentenceEncoder
from softdhn.profiles.topics.discovery import K_MEANS_STARTS, discover, find_clusters
from softdhn.profiles.topics.keywords import Phrases


def read(path):
    papers = pd.read_csv(path).rename(index="p{:06}".format).rename_axis("hyperedge")
    authors = papers["authors"].str.split(";").explode().str.strip()
    about = {"name": papers["title"], "text": papers["title"] + " " + papers["abstract"].fillna("")}
    dataset = softdhn.dataset_from_frames(
        authors.rename("vertex").reset_index(), hyperedges=pd.DataFrame(about).reset_index()
    )
    return dataset, papers["area"][dataset.hyperedges]


def k_means(features, count, seed):
    return KMeans(count, n_init=K_MEANS_STARTS, random_state=seed).fit_predict(features)


def ours(dataset, encoder, count, seed):
    phrases = Phrases.from_text(dataset.hyperedge_attributes.text)
    return find_clusters(dataset, phrases, count, encoder, seed).members.argmax(1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("--encoder", default=ENGLISH_ENCODER)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    (dataset, areas), encoder = read(options.file), SentenceEncoder(options.encoder)
    text, count = dataset.hyperedge_attributes.text, areas.nunique()
    words = TfidfVectorizer(stop_words="english", sublinear_tf=True, min_df=2).fit_transform(text)
    methods = {
        "k-means on TF-IDF": partial(k_means, words),
        "k-means on the embeddings": partial(k_means, encoder.encode(text)),
        "--discover --encoder none": partial(ours, dataset, None),
        "--discover": partial(ours, dataset, encoder),
    }
    rows = []
    for name, method in methods.items():
        for seed in range(options.seeds):
            start, found = time.process_time(), method(count, seed)
            rows.append(
                {
                    "method": name,
                    "NMI": normalized_mutual_info_score(areas, found),
                    "ARI": adjusted_rand_score(areas, found),
                    "purity": pd.crosstab(found, areas.to_numpy()).max(axis=1).sum() / len(areas),
                    "seconds": time.process_time() - start,
                }
            )
    print(pd.DataFrame(rows).groupby("method", sort=False).mean().round(3).to_string())
    print(discover(dataset, count, encoder).iloc[:, :3].to_string())
