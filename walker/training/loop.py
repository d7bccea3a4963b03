"""The training loop: collect, reward, estimate advantages, update, test, save.

Every rank repeats `iterate` on its own walkers, and all of them update one shared network without locks.
A rank is the number of a worker process. Rank 0 also tests and saves.
"""

from functools import partial
from typing import Any

from walker.learning.advantages import Experience
from walker.support.interrupts import UserCodeInterrupted, stop_if_interrupted
from walker.training.session import Session
from walker.training.worker import Worker


def learn_from_one_rollout(worker: Worker) -> Experience:
    """Walk a rollout, and update the shared weights from it."""
    learner = worker.learner
    learner.collect_rollout()
    rewards = learner.compute_rewards()
    if worker.rank == 0:  # one writer keeps the running means and variances consistent
        # A fine-tuning keeps the observation statistics fixed, or the loaded policy's inputs would drift.
        learner.update_normalisers(rewards, with_observations=not worker.is_fine_tuning)
    experience = learner.estimate_advantages(rewards)
    worker.algorithm.update(learner, experience)
    learner.optimiser.catch_up()  # so that the tester gets the shared weights, and not a copy that looks ahead
    learner.measure_kl()
    return experience


def iterate(worker: Worker) -> None:
    """Run one iteration of one worker: copy the shared weights, learn from one rollout, and record its episodes."""
    worker.catch_up()
    with worker.nan_blamed_on_user_code():
        experience = worker.learner.run_iteration(partial(learn_from_one_rollout, worker), worker.schedule())
    worker.record(experience)


def train_rank_0(session: Session) -> dict[str, Any]:
    """Train until a budget is spent, and return the result.

    After an interrupt, a checkpoint is saved, unless the interrupt came in mid-iteration or in the user's code.
    """
    session.begin(other_ranks=train_other_rank)
    between_iterations = True
    try:
        while True:
            improved = session.test_if_due()
            session.save_if_due(improved)
            stop_if_interrupted()
            if session.is_over():
                break
            between_iterations = False
            iterate(session.worker)
            between_iterations = True
            session.supervise()
    except KeyboardInterrupt as interrupt:
        session.stop_workers()
        if between_iterations and not isinstance(interrupt, UserCodeInterrupted):
            session.save()
        raise
    return session.finish()


def train_other_rank(worker: Worker) -> None:
    """Train, in a process of its own, until the steps are spent or rank 0 says to stop."""
    while not worker.should_stop():
        iterate(worker)
    worker.write_log()
