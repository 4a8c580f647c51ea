"""What happens between epochs. Disk and database writes are on timers, off the hot path."""

import math
import time
from collections.abc import Callable
from contextlib import nullcontext
from functools import cache
from pathlib import Path
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint, StochasticWeightAveraging
from torch import Tensor
from torch.optim.lr_scheduler import ReduceLROnPlateau

from softdhn.training.monitors import best_mode
from softdhn.utils.errors import InputError
from softdhn.utils.files import atomic_write
from softdhn.utils.progress import progress_bar

Curves = list[dict[str, float]]  # one entry per epoch

SAVE_EVERY_SECONDS = 5.0
TIE_BREAK = 1e-9  # of the MSE, which decides between epochs of equal accuracy


class History(Callback):
    """Keeps the curves, and in memory the weights that did best on validation.

    It does so for every score of an epoch, because a resumed fit may be given another `monitor`.
    It must be the first callback.
    """

    def __init__(self) -> None:
        self.curves: Curves = []
        self._picking = ""  # the key of the score that picks the epoch
        self._best: dict[str, dict[str, Any]] = {}  # by metric: its score, epoch and weights
        self._losses: list[Tensor] = []
        self._scores: dict[str, float] = {}
        self._last_weights: dict[str, Tensor] = {}

    @property
    def best_epoch(self) -> int:
        """The epoch that is kept. With no validation, or with averaged weights, it is the last."""
        return self._best[self._picking]["epoch"] if self.best_weights else len(self.curves)

    @property
    def best_weights(self) -> dict[str, Tensor] | None:
        return self._best.get(self._picking, {}).get("weights")

    def on_fit_start(self, trainer: Trainer, module: Any) -> None:
        self._picking = f"val/{module.problem.epoch_monitor}"

    def on_train_start(self, trainer: Trainer, _: LightningModule) -> None:
        validated = [epoch for epoch in self.curves if len(epoch) > 1]
        if any(self._picking not in epoch for epoch in validated):
            raise InputError(
                f"the checkpoint's epochs were not scored by {self._picking}, so it cannot pick "
                "among them. Keep the checkpoint's model.monitor, or fit anew"
            )
        self._take_missed_plateau_step(trainer)

    def on_train_batch_end(self, trainer: Trainer, _: Any, outputs: Any, *__: Any) -> None:
        self._losses.append(outputs["unscaled"])

    def on_validation_end(self, trainer: Trainer, module: Any) -> None:
        if trainer.state.fn == "fit" and not trainer.sanity_checking:
            self._scores = module.scores
            weights = cache(lambda: _copied_weights(module))
            self._consider(module.scores, trainer.current_epoch + 1, weights)

    def on_train_epoch_end(self, trainer: Trainer, _: LightningModule) -> None:
        if not self._losses:
            return
        loss = trainer.strategy.reduce(torch.stack(self._losses).mean())
        self.curves.append({"train/loss": float(loss)} | self._scores)
        self._losses = []
        self._scores = {}
        if not all(map(math.isfinite, self.curves[-1].values())):
            raise InputError(
                f"training diverged: the loss is not a number at epoch {len(self.curves)}. "
                "Try a lower model.lr"
            )

    def on_train_end(self, trainer: Trainer, module: LightningModule) -> None:
        self._last_weights = _copied_weights(module)

    def keep_best(self, trainer: Trainer, module: LightningModule) -> None:
        """Restores the best weights, unless a callback has put its own in place, as an average."""
        last = self._last_weights
        final = module.state_dict()
        are_replaced = last.keys() != final.keys() or not all(
            torch.equal(last[name].cpu(), final[name].cpu()) for name in last
        )
        # With batch normalisation, SWA puts its average in place an epoch before the end.
        has_averaged = any(
            isinstance(each, StochasticWeightAveraging) and trainer.current_epoch > each.swa_end
            for each in trainer.callbacks  # type: ignore[attr-defined]
        )
        if (last and are_replaced) or has_averaged:
            self._best.clear()
        elif self.best_weights:
            module.load_state_dict(self.best_weights)
        self._last_weights = {}

    def state_dict(self) -> dict[str, Any]:
        # With the random states, a resumed run ends exactly where an unbroken one would.
        on_gpu = torch.cuda.get_rng_state() if torch.cuda.is_initialized() else None
        random = {"random": torch.get_rng_state(), "random_on_gpu": on_gpu}
        return {"curves": self.curves, "best": self._best, **random}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.curves = state["curves"]
        self._best = state.get("best", {})
        if state.get("best_weights"):  # formats 1 and 2 kept those of one epoch
            epoch = state["best_epoch"]
            scores = {
                key: value for key, value in self.curves[epoch - 1].items() if key != "train/loss"
            }
            self._consider(scores, epoch, lambda: state["best_weights"])
        torch.set_rng_state(state["random"].cpu())
        if state.get("random_on_gpu") is not None and torch.cuda.is_initialized():
            torch.cuda.set_rng_state(state["random_on_gpu"].cpu())

    def _take_missed_plateau_step(self, trainer: Trainer) -> None:
        """Lightning saves an epoch before ReduceLROnPlateau has seen it, and resumes without."""
        for config in trainer.lr_scheduler_configs:
            scheduler = config.scheduler
            if not (self.curves and isinstance(scheduler, ReduceLROnPlateau)):
                continue
            is_behind = scheduler.last_epoch < len(self.curves) // config.frequency
            if is_behind and config.monitor in self.curves[-1]:
                scheduler.step(torch.tensor(self.curves[-1][config.monitor]))

    def _consider(self, scores: dict[str, float], epoch: int, weights: Callable[[], Any]) -> None:
        for key, score in scores.items():
            if best_mode(key) == "max":  # and often tied
                score = TIE_BREAK * scores.get("val/mse_x100", 0) - score
            if score < self._best.get(key, {}).get("score", math.inf):
                self._best[key] = {"score": score, "epoch": epoch, "weights": weights()}


def _copied_weights(module: LightningModule) -> dict[str, Tensor]:
    return {name: weight.clone() for name, weight in module.state_dict().items()}


class OnTimer(Checkpoint):
    """Calls `action` after the first epoch, and then every few seconds, unless training is over.

    Lightning calls a `Checkpoint` last, so what it saves has every callback's state of this epoch.
    """

    def __init__(self, action: Callable[[Trainer], None]) -> None:
        self._action = action
        self._due = -math.inf

    def on_train_epoch_end(self, trainer: Trainer, _: LightningModule) -> None:
        is_due = time.monotonic() >= self._due and not trainer.should_stop
        if trainer.strategy.broadcast(is_due):  # all processes, or none
            self._action(trainer)
            self._due = time.monotonic() + SAVE_EVERY_SECONDS


def save_resumable(trainer: Trainer, path: Path | None) -> None:
    """Saves all the state of training. Every process calls it, and the one with a path writes."""
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)  # in case it was deleted meanwhile
    with atomic_write(path) if path else nullcontext(Path()) as scratch:
        trainer.save_checkpoint(scratch, weights_only=False)


class EpochBar(Callback):
    """A progress bar over the epochs."""

    def __init__(self, title: str) -> None:
        self._bar = progress_bar()
        self._title = title

    def on_train_start(self, trainer: Trainer, _: LightningModule) -> None:
        total = trainer.max_epochs if (trainer.max_epochs or 0) > 0 else None
        self._task = self._bar.add_task(self._title, total=total, completed=trainer.current_epoch)
        self._bar.start()

    def on_train_epoch_end(self, *_: Any) -> None:
        self._bar.advance(self._task)

    def on_train_end(self, *_: Any) -> None:
        self._bar.stop()

    def on_exception(self, *_: Any) -> None:
        self._bar.stop()
