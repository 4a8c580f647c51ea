"""What the workers' server imports. The garbage collector would spend seconds on it."""

import gc
from importlib import import_module

gc.disable()
import_module("softdhn.experiments.benchmark")
gc.freeze()
gc.enable()
