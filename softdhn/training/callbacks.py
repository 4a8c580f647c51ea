"""What happens between epochs. Disk and database writes are on timers, off the hot path."""

import math
import time
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer
from torch import Tensor

from softdhn.errors import InputError
from softdhn.files import replacing
from softdhn.metrics import HIGHER_IS_BETTER
from softdhn.progress import progress_bar

Curves = list[dict[str, float]]  # one entry per epoch

SAVE_EVERY_SECONDS = 5.0
TIE_BREAK = 1e-9


class DivergedError(InputError):
    """The loss is no longer a number."""


class History(Callback):
    """Keeps the curves, and in memory the weights that did best on validation."""

    def __init__(self, monitor: str) -> None:
        self.monitor = f"val/{monitor}"
        self._sign = -1 if monitor in HIGHER_IS_BETTER else 1
        self.curves: Curves = []
        self.best_score, self.best_epoch = math.inf, 0
        self.best_weights: dict[str, Tensor] | None = None
        self._losses: list[Tensor] = []
        self._scores: dict[str, float] = {}

    def on_train_batch_end(self, trainer: Trainer, _: Any, outputs: Any, *__: Any) -> None:
        self._losses.append(outputs["loss"] * trainer.accumulate_grad_batches)

    def on_validation_end(self, trainer: Trainer, module: Any) -> None:
        if trainer.sanity_checking:
            return
        self._scores = module.scores
        score = self._sign * module.scores[self.monitor]
        if self._sign < 0:  # an accuracy is often tied
            score += TIE_BREAK * module.scores.get("val/mse_x100", 0)
        if score < self.best_score:
            self.best_score, self.best_epoch = score, trainer.current_epoch + 1
            self.best_weights = {name: w.clone() for name, w in module.state_dict().items()}

    def on_train_epoch_end(self, trainer: Trainer, _: LightningModule) -> None:
        if not self._losses:
            return
        loss = trainer.strategy.reduce(torch.stack(self._losses).mean())
        self.curves.append({"train/loss": float(loss)} | self._scores)
        self._losses, self._scores = [], {}
        if not all(map(math.isfinite, self.curves[-1].values())):
            raise DivergedError(
                f"training diverged: the loss is not a number at epoch {len(self.curves)}. "
                "Try a lower model.lr"
            )

    def state_dict(self) -> dict[str, Any]:
        kept = ("curves", "best_score", "best_epoch", "best_weights")
        # With the random state, a resumed run ends exactly where an unbroken one would.
        return {name: getattr(self, name) for name in kept} | {"random": torch.get_rng_state()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.curves, self.best_weights = state["curves"], state["best_weights"]
        self.best_score, self.best_epoch = state["best_score"], state["best_epoch"]
        torch.set_rng_state(state["random"])


class OnTimer(Callback):
    """Calls `action` after the first epoch, and then every few seconds."""

    def __init__(self, action: Callable[[Trainer], None]) -> None:
        self._action, self._due = action, -math.inf

    def on_train_epoch_end(self, trainer: Trainer, _: LightningModule) -> None:
        if trainer.strategy.broadcast(time.monotonic() >= self._due):  # all processes, or none
            self._action(trainer)
            self._due = time.monotonic() + SAVE_EVERY_SECONDS


def save_resumable(trainer: Trainer, path: Path | None) -> None:
    """Every process must call it, and only the first one, which has the path, writes."""
    with replacing(path) if path else nullcontext(Path()) as scratch:
        trainer.save_checkpoint(scratch, weights_only=False)


class EpochBar(Callback):
    def __init__(self, title: str) -> None:
        self._bar, self._title = progress_bar(), title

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
