"""Writing report.html, which needs no other file and no network."""

from pathlib import Path

import jinja2

from softdhn.data.dataset import statistics
from softdhn.nn.metrics import metric_class
from softdhn.training.report.charts import charts
from softdhn.training.report.findings import Findings
from softdhn.utils.files import write_text
from softdhn.utils.yaml_files import dump_yaml

_PART_NAMES = {"test": "test", "val": "validation", "train": "training"}
_LOADER = jinja2.FileSystemLoader(Path(__file__).parent)
_PAGES = jinja2.Environment(loader=_LOADER, autoescape=True, undefined=jinja2.StrictUndefined)


def write_report(folder: Path, findings: Findings) -> None:
    scored = "cross_validated" if findings.part == "train" else findings.part
    prefix = f"{scored}/prior/"
    scores = [
        (metric_class(name).label, findings.metrics[f"{scored}/{name}"], prior)
        for key, prior in findings.metrics.items()
        if (name := key.removeprefix(prefix)) not in (key, "top_bin_accuracy")
    ]
    page = _PAGES.get_template("page.html").render(
        findings=findings,
        problem=findings.problem,
        config=dump_yaml(findings.problem.settings.as_config()),
        part=findings.part and _PART_NAMES[findings.part],
        metric=metric_class(findings.error).label,
        error=findings.metrics.get(f"{scored}/{findings.error}"),
        prior_error=findings.metrics.get(prefix + findings.error),
        scores=scores,
        charts=charts(findings),
        statistics=statistics(findings.problem.dataset),
    )
    write_text(folder / "report.html", page)
