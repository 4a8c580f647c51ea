"""The folder that `softdhn export` writes: an MLflow model that carries its data and its code."""

import inspect
import shutil
import sys
import tempfile
from importlib import metadata
from pathlib import Path

import mlflow.pyfunc
from mlflow.exceptions import MlflowException
from mlflow.models import ModelSignature

from softdhn.data.dataset import Dataset
from softdhn.data.encoders.hub import model_folder
from softdhn.data.folder import save_dataset
from softdhn.models.model import Model
from softdhn.nn.networks.registry import is_class_path
from softdhn.tracking.connection import brief_and_silent
from softdhn.tracking.model_files import ENCODER
from softdhn.tracking.serving import CHECKPOINT, DATASET, FORMAT, answer_schema, request_schema
from softdhn.utils.errors import InputError
from softdhn.utils.yaml_files import ROOT, read_yaml, require_format

SCRIPT = Path(__file__).with_name("softdhn_model.py")
FILES = (
    *("MLmodel", SCRIPT.name, "artifacts", "conda.yaml", "python_env.yaml", "requirements.txt"),
    *("input_example.json", "serving_input_example.json"),
)
LOGGED_NAME = "model"  # as in runs:/ID/model
EXAMPLE_ROWS = 2
# What predicting imports. A test serves models with softdhn's other dependencies hidden.
ALWAYS_REQUIRED = (
    *("torch", "torch-geometric", "numpy", "scipy", "pandas", "pyarrow", "scikit-learn", "mlflow"),
    *("anyascii", "filelock", "joblib", "lazy-loader", "pooch", "psutil", "pydantic", "pyyaml"),
    *("ijson", "regex", "requests", "rich", "xlrd"),
)
ENCODER_PACKAGES = "huggingface-hub", "sentence-transformers", "transformers"


def write_exported(
    model: Model, dataset: Dataset, checkpoint: Path, folder: Path, strict_inputs: bool = False
) -> None:
    """Writes the model into an empty folder, with a copy of its dataset and of softdhn.

    Args:
        strict_inputs: Whether the signature names a request's columns, which MLflow then enforces.
    """
    first_rows = next(iter(model.outcome(dataset).predictions))
    inputs = request_schema(model, dataset) if strict_inputs else None
    network = model.settings.model.network
    own_network = {"network": network} if is_class_path(network) else {}
    encoder = model.metadata.encoders.model
    with tempfile.TemporaryDirectory() as scratch, brief_and_silent():
        carried = Path(scratch, "artifacts")
        carried.mkdir()
        shutil.copyfile(checkpoint, carried / CHECKPOINT)
        save_dataset(dataset, carried / DATASET)
        if name := project_encoder(model):
            assert model.record.brief is not None
            source = model.record.brief.encoder_folder or model_folder(name)
            shutil.copytree(source, carried / ENCODER, ignore=shutil.ignore_patterns(".*"))
        _copy_code(carried / "code", network if own_network else None)
        try:
            mlflow.pyfunc.save_model(
                str(folder),
                python_model=shutil.copy(SCRIPT, scratch),  # MLflow would record our own path
                artifacts={path.name: path.as_uri() for path in carried.iterdir()},
                signature=ModelSignature(inputs, answer_schema(first_rows)),
                input_example=first_rows[["vertex"]].head(EXAMPLE_ROWS),
                pip_requirements=_pinned(required_packages(model)),
                metadata={"softdhn_format": FORMAT, **({"encoder": encoder} if encoder else {})},
                model_config={"format": FORMAT, **own_network},
            )
        except MlflowException as error:  # it wraps a failure to copy, as on a full disk
            raise InputError(f"cannot write the model in {folder}: {str(error)[-200:]}") from error


def project_encoder(model: Model) -> str | None:
    """The text encoder of a project's model. It is carried, so that a server downloads nothing."""
    return model.record.brief.encoder if model.record.brief and model.reads_papers else None


def checkpoint_and_dataset(folder: Path, origin: str) -> tuple[Path, Path]:
    found = read_yaml(folder / "MLmodel").get("metadata")
    if not (isinstance(found, dict) and "softdhn_format" in found):
        raise InputError(f"{origin} is an MLflow model that softdhn did not export")
    require_format(origin, found["softdhn_format"], FORMAT)
    return folder / "artifacts" / CHECKPOINT, folder / "artifacts" / DATASET


def _copy_code(folder: Path, network: str | None) -> None:
    """Copies softdhn, laid out as in the wheel, for a machine that lacks it."""
    package = folder / "softdhn"
    caches = shutil.ignore_patterns("__pycache__")
    shutil.copytree(SCRIPT.parents[1], package, ignore=caches)
    shutil.copytree(ROOT / "configs", package / "configs", dirs_exist_ok=True)
    module = sys.modules.get(network.rpartition(".")[0]) if network else None
    if module and not module.__package__:  # the user's own network, in a file by itself
        source = inspect.getsourcefile(module)
        if source:
            shutil.copyfile(source, folder / f"{module.__name__}.py")


def required_packages(model: Model) -> list[str]:
    """The dependencies of softdhn that this model needs in order to predict."""
    names = list(ALWAYS_REQUIRED)
    if model.metadata.encoders.model or project_encoder(model):
        names += ENCODER_PACKAGES
    if project_encoder(model):  # it tells a paper that it cannot read from one of another field
        names.append("py3langid")
    if model.record.bins and model.record.bins.matrix:  # its error radii need the exact W₁
        names.append("pot")
    return sorted(names)


def _pinned(names: list[str]) -> list[str]:
    """At the versions installed. `+cpu` would name a build that PyPI lacks."""
    return [f"{name}=={metadata.version(name).partition('+')[0]}" for name in names]
