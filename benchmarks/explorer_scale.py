"""The explorer's size and speed, on generated authors and papers with random shares.

Usage: python benchmarks/explorer_scale.py [--people 50000] [--papers 100000] [--topics 5 130]
It needs chromium on PATH.
"""

import argparse
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import sync_playwright

import softdhn
from softdhn.profiles.decisions.state import State
from softdhn.profiles.example import generate
from softdhn.profiles.pages.contents import explorer_contents
from softdhn.profiles.pages.explorer import write_explorer
from softdhn.profiles.reports.result import Snapshot
from softdhn.profiles.topics.estimate import Estimate, Trust

COUNTRIES = "US", "CN", "DE", "JP", "GB", "FR", "IN", "BR"

# Each returns the milliseconds until the page is laid out again.
KEYSTROKE = """typed => {
  const [box, start] = [document.getElementById("search"), performance.now()];
  box.value = typed;
  box.dispatchEvent(new Event("input"));
  return document.body.offsetHeight && performance.now() - start;
}"""
VIEW = """view => new Promise(done => {
  const start = performance.now();
  const elapsed = () => document.body.offsetHeight && performance.now() - start;
  addEventListener("hashchange", () => done(elapsed()));
  location.hash = `/${view}`;
})"""
# The slowest frame in ten, while the wheel turns.
ZOOM = """async () => {
  const [map, times] = [document.querySelector("canvas"), []];
  const { x, y, width, height } = map.getBoundingClientRect();
  const at = { clientX: x + width / 2, clientY: y + height / 2, bubbles: true, cancelable: true };
  for (let step = 0; step < 60; step++) {
    map.dispatchEvent(new WheelEvent("wheel", { ...at, deltaY: step < 30 ? -40 : 40 }));
    times.push(await new Promise(requestAnimationFrame));
  }
  return times.slice(1).map((time, step) => time - times[step]).sort((a, b) => b - a)[5];
}"""


def estimate_of(export, topics):
    random, count = np.random.default_rng(0), len(export)
    # With 40 random letters and a DOI, a title is harder to compress than a real one.
    noise = random.integers(97, 123, (count, 40), np.uint8).view("S40").ravel().astype(str)
    dois = [f"10.5555/{number}" for number in random.choice(10**12, count, replace=False)]
    people = export["Author full names"].set_axis(dois).str.split("; ").explode()
    people = people.str.extract(r"(?P<name>.+) \((?P<vertex>\d+)\)")
    known = pd.Series(np.arange(count) % topics).map("Topic {}".format)[: count // 10]
    homes = people["vertex"].astype(int) % 3000
    members = people[["vertex"]].assign(
        institutions=homes.map("University {}".format),
        countries=homes.map(lambda home: COUNTRIES[home % len(COUNTRIES)]),
    )
    dataset = softdhn.dataset_from_frames(
        members.rename_axis("hyperedge"),
        vertices=people.drop_duplicates(),
        hyperedges=pd.DataFrame(
            {"hyperedge": dois, "name": export["Title"] + " " + noise, "topic": known}
        ).assign(year=export["Year"]),
        nouns=("author", "paper"),
        not_features=["institutions", "countries", "year"],
    )
    given = dataset.hyperedge_topics.toarray()
    shares = np.where(given.any(1)[:, None], given, random.dirichlet([0.2] * topics, count))
    degrees = dataset.hypergraph.vertex_degrees
    histograms = dataset.hypergraph.incidence @ shares / degrees[:, None]
    return Estimate(dataset, "topics", histograms, 0.5 / degrees**0.5, Trust("", ""), {}, shares)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=50_000)
    parser.add_argument("--papers", type=int, default=100_000)
    parser.add_argument("--topics", type=int, nargs="+", default=[5, 130])
    options = parser.parse_args()
    export = generate(options.people, options.papers).export
    print(
        "| Topics | People held | Page, MB | Opens, s | Keystroke, ms | Person, ms | Ranking, ms |"
        " Map, ms | Its frames, ms |"
    )
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for topics in options.topics:
            estimate, path = estimate_of(export, topics), Path(scratch, f"{topics}.html")
            fitted = Snapshot(estimate, State(0, set(), topics=estimate.bin_names), 50)
            write_explorer(path, fitted)
            held = explorer_contents(fitted, "")
            page, start = browser.new_page(), time.perf_counter()
            page.goto(path.as_uri())
            page.wait_for_selector("h1")
            opening = time.perf_counter() - start
            name, person = held["people"]["names"][0], held["people"]["ids"][0]
            page.focus("#search")  # which prepares the search
            page.wait_for_timeout(2000)
            typing = max(page.evaluate(KEYSTROKE, name[:end]) for end in range(1, len(name)))
            views = (
                f"person?id={person}",
                f"ranking?topic=Topic+1&topic=Topic+2&without={person}",
                "map",
            )
            times = " | ".join(f"{page.evaluate(VIEW, view):.0f}" for view in views)
            print(
                f"| {topics} | {len(held['people']['ids']):,} | {path.stat().st_size / 1e6:.1f} | "
                f"{opening:.1f} | {typing:.0f} | {times} | {page.evaluate(ZOOM):.0f} |"
            )
            page.close()


if __name__ == "__main__":
    main()
