"""Child processes, and the pipes and shared arrays that they can be handed as they start."""

import multiprocessing

from walker.support.children import ONE_THREAD, Child, cause_of_death, end_child, start_child

__all__ = ["ONE_THREAD", "SPAWN", "Child", "cause_of_death", "end_child", "start_child"]

SPAWN = multiprocessing.get_context("spawn")
