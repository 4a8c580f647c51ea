"""The script that MLflow runs to load an exported model. Each export has a copy of it."""

import sys
from pathlib import Path

from mlflow.models import set_model

# Last in the path, so that the carried copy is used only where softdhn is not installed.
if (carried := Path(__file__).parent / "artifacts" / "code").is_dir():
    sys.path.append(str(carried))

from softdhn.tracking.serving import ServedModel

set_model(ServedModel())
