"""Sends metrics, histograms and pictures to TensorBoard or to Weights & Biases."""

import os
import uuid
import zlib
from collections.abc import Mapping
from contextlib import ExitStack
from functools import partial
from typing import Any, Self

import gymnasium
import numpy as np

from walker.agent.policy import Policy
from walker.config.training import TrainConfig
from walker.physics.state import EPISODE_RETURN, EPISODE_STEPS
from walker.runs.folder import RunFolder
from walker.runs.models import Model
from walker.support.machine import require
from walker.support.overrides import Override

STEPS_BEFORE_PICTURE = 100
WANDB_KILLED = 255  # the exit code that W&B gives an interrupted run
WANDB_DEFAULTS = {"WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false", "WANDB_SILENT": "true"}


def _set_variable(name: str, value: str | None) -> None:
    if value is None:
        del os.environ[name]
    else:
        os.environ[name] = value


_WANDB_OVERRIDES = {
    name: Override(partial(os.environ.get, name), partial(_set_variable, name), value)
    for name, value in WANDB_DEFAULTS.items()
}


class Dashboard:
    """Where a training sends its figures, besides its files. This base, for `--logger console`, does nothing."""

    def scalars(self, row: Mapping[str, float]) -> None:
        """Record a row of metrics.csv."""

    def gather(self, samples: Mapping[str, Any]) -> None:
        """Keep a rollout's samples for the next histograms."""

    def pictures(self, model: Model) -> None:
        """Record histograms of rank 0's episodes since the last call and of its last rollout, and a frame."""

    def close(self, error: BaseException | None = None) -> None:
        """Finish the record. `error` is what ended the training early, if anything did."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.close(error)


class _Drawn(Dashboard):
    def __init__(self, config: TrainConfig) -> None:
        self._config = config
        self._episodes: list[np.ndarray] = []
        self._samples: Mapping[str, Any] = {}

    def gather(self, samples: Mapping[str, Any]) -> None:
        self._episodes.append(samples["episodes"])
        self._samples = samples

    def pictures(self, model: Model) -> None:
        if not self._episodes:
            return
        ended, self._episodes = np.concatenate(self._episodes), []
        spreads = {"returns": ended[:, EPISODE_RETURN], "lengths": ended[:, EPISODE_STEPS]}
        spreads |= {name: self._samples[name].cpu().numpy().ravel() for name in ("advantages", "observations")}
        usable = {name: values for name, values in spreads.items() if len(values) and np.isfinite(values).all()}
        self._draw(usable, self._frame(Policy(model)), model.steps)

    def _frame(self, policy: Policy) -> np.ndarray:
        with gymnasium.make(**self._config.env_keywords(), render_mode="rgb_array") as env:
            observation, _ = env.reset(seed=0)
            for _ in range(STEPS_BEFORE_PICTURE):
                observation, _, terminated, *_ = env.step(policy.act(observation))
                if terminated:
                    break
            frame = np.asarray(env.render())
        return frame

    def _draw(self, histograms: dict[str, np.ndarray], frame: np.ndarray, steps: int) -> None: ...


class TensorBoard(_Drawn):
    def __init__(self, config: TrainConfig, run: RunFolder, steps: int) -> None:
        super().__init__(config)
        from torch.utils.tensorboard import SummaryWriter

        # A resumed run hides what was written after its checkpoint.
        self._writer: Any = SummaryWriter(str(run.logs / "tensorboard"), purge_step=steps + 1)

    def scalars(self, row: Mapping[str, float]) -> None:
        for name, value in row.items():
            self._writer.add_scalar(name, value, row["steps"])

    def _draw(self, histograms: dict[str, np.ndarray], frame: np.ndarray, steps: int) -> None:
        for name, values in histograms.items():
            self._writer.add_histogram(name, values, steps)
        self._writer.add_image("walker", frame, steps, dataformats="HWC")

    def close(self, error: BaseException | None = None) -> None:
        self._writer.close()


def _wandb_id(run: RunFolder) -> str:
    """Return the id that the run had before it was resumed, or a new one. W&B ends its folders' names with it.

    The id ends with a tag of the run's name, so that a renamed copy does not write into the original's charts.
    """
    tag = f"_{zlib.crc32(run.name.encode()):x}"
    earlier = [folder.name.rpartition("-")[2] for folder in sorted(run.logs.glob("wandb/*run-*-*"))]
    own = [id for id in earlier if id.endswith(tag) or "_" not in id]
    return own[-1] if own else uuid.uuid4().hex[:12] + tag


class WeightsAndBiases(_Drawn):
    """Logs to Weights & Biases: offline and with no error reports, unless the environment says otherwise."""

    def __init__(self, config: TrainConfig, run: RunFolder, steps: int) -> None:
        super().__init__(config)
        with ExitStack() as stack:
            for name, override in _WANDB_OVERRIDES.items():
                if os.environ.get(name) in (None, WANDB_DEFAULTS[name]):
                    stack.enter_context(override)
            self._wandb = require("wandb", "wandb")
            # A run that the caller has open stays its own, and so does its console.
            self._run = self._wandb.init(
                project=os.environ.get("WANDB_PROJECT") or "walker",
                id=os.environ.get("WANDB_RUN_ID") or _wandb_id(run),
                resume="allow",
                name=run.name,
                dir=run.logs,
                config=config.plain(),
                reinit="create_new",
                settings=self._wandb.Settings(console="off"),
            )
            self._environment = stack.pop_all()

    def scalars(self, row: Mapping[str, float]) -> None:
        self._run.log(dict(row), step=int(row["steps"]))

    def _draw(self, histograms: dict[str, np.ndarray], frame: np.ndarray, steps: int) -> None:
        drawn = {name: self._wandb.Histogram(values) for name, values in histograms.items()}
        self._run.log(drawn | {"walker": self._wandb.Image(frame)})

    def close(self, error: BaseException | None = None) -> None:
        with self._environment:
            if isinstance(error, KeyboardInterrupt):
                self._run.finish(exit_code=WANDB_KILLED)
            else:
                self._run.finish(exit_code=0 if error is None else 1)


def open_dashboard(config: TrainConfig, run: RunFolder, steps: int) -> Dashboard:
    """Return the dashboard that `--logger` names, for a `with` block. `steps` is where the training goes on from."""
    if config.logger == "console":
        return Dashboard()
    return (TensorBoard if config.logger == "tensorboard" else WeightsAndBiases)(config, run, steps)
