"""The settings that say where jobs run. `evolve` and the groups of runs share them."""

from walker.config.fields import TUNED, Number, Role, Text, option, whole
from walker.config.origins import COMPUTED, Decision
from walker.config.settings import Settings
from walker.support.machine import usable_cores

EXECUTION = "where jobs run"
LOCAL = "local"


class ExecutorSettings(Settings):
    workers: int = option(
        TUNED, whole(1, 512), EXECUTION, "how many processes train at once on this machine", Role.PLACE
    )
    scheduler: str = option(
        LOCAL, Text(), EXECUTION, "train on a Dask cluster: its scheduler's address, as tcp://HOST:8786", Role.PLACE
    )
    stall_seconds: float = option(
        600.0, Number(1, 1e9), EXECUTION,
        "stop a job, such as one training, and try it again if it shows no progress for this many seconds",
        Role.PLACE,
    )  # fmt: skip

    @property
    def is_local(self) -> bool:
        return self.scheduler.lower() == LOCAL

    @property
    def local_workers(self) -> int:
        return self.workers if self.is_local else 1

    @classmethod
    def decide(cls, decided: Decision) -> None:
        decided.offer(COMPUTED, {"workers": usable_cores()})
