"""The settings that say where jobs run. `evolve` and the groups of runs share them."""

from collections.abc import Mapping
from typing import Any

from walker.config.fields import Number, Settings, Text, option, whole
from walker.config.training import TUNED
from walker.support.machine import usable_cores

EXECUTION = "where jobs run"
LOCAL = "local"
# None of these changes a result, so each may be given anew when a run goes on.
PLACEMENT = {"workers", "scheduler", "stall_seconds", "gpu_ids", "log_dir", "model_dir"}


class ExecutorSettings(Settings):
    workers: int = option(TUNED, whole(1, 512), EXECUTION, "processes on this machine, each with one training")
    scheduler: str = option(LOCAL, Text(), EXECUTION, "a Dask scheduler's address, such as tcp://HOST:8786")
    stall_seconds: float = option(
        600.0, Number(1, 1e9), EXECUTION, "a job that shows no progress for so long is stopped and tried again"
    )

    @property
    def is_local(self) -> bool:
        return self.scheduler.lower() == LOCAL

    @property
    def local_workers(self) -> int:
        return self.workers if self.is_local else 1

    @classmethod
    def tuned_defaults(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        return {"workers": usable_cores()}
