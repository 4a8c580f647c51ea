from .api import fit as fit
from .datasets.catalogue import dataset_from_frames as dataset_from_frames
from .datasets.catalogue import load_dataset as load_dataset
from .errors import InputError as InputError
from .importers.bibliography.importer import import_bibliography as import_bibliography
from .loading import explain as explain
from .loading import load_model as load_model
from .loading import predict as predict
from .losses.costs import ordinal_cost as ordinal_cost
from .losses.costs import uniform_cost as uniform_cost
from .losses.sinkhorn import SinkhornLoss as SinkhornLoss
from .metrics import histogram_metrics as histogram_metrics
from .networks.base import Network as Network
from .profiles.job import profile as profile
from .profiles.matching.job import match as match
from .profiles.project import Project as Project
from .tasks.histograms.datamodule import HypergraphDataModule as HypergraphDataModule
from .tasks.histograms.module import HistogramModule as HistogramModule

__version__: str
