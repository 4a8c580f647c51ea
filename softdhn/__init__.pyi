from . import nn as nn
from .api import benchmark as benchmark
from .api import explain as explain
from .api import fit as fit
from .api import load_dataset as load_dataset
from .api import load_model as load_model
from .api import predict as predict
from .api import tune as tune
from .bibliography.importer import import_bibliography as import_bibliography
from .data.folder import save_dataset as save_dataset
from .data.importers.arrays import dataset_from_arrays as dataset_from_arrays
from .data.importers.frames import dataset_from_frames as dataset_from_frames
from .data.importers.hif import dataset_from_hif as dataset_from_hif
from .data.importers.pyg import dataset_from_pyg as dataset_from_pyg
from .nn.losses.costs import ordinal_cost as ordinal_cost
from .nn.losses.costs import uniform_cost as uniform_cost
from .nn.losses.sinkhorn import SinkhornLoss as SinkhornLoss
from .nn.metrics import histogram_metrics as histogram_metrics
from .nn.networks.base import Network as Network
from .profiles.matching.job import match as match
from .profiles.project.job import profile as profile
from .profiles.project.project import Project as Project
from .training.datamodule import HypergraphDataModule as HypergraphDataModule
from .training.module import HistogramModule as HistogramModule
from .utils.errors import InputError as InputError

__version__: str
