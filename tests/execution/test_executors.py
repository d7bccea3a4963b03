import signal

import pytest

from tests.execution import faults
from walker.execution.executors import LocalExecutor

PATIENCE = 5


@pytest.fixture
def executor(tmp_path):
    with LocalExecutor(2, PATIENCE) as executor, executor.working_in(tmp_path):
        yield executor
    assert not (tmp_path / ".scratch").exists()


def test_a_worker_is_reused_even_after_a_job_raises(executor):
    before, failed, after = (
        executor.submit(job).result() for job in (faults.process_id, faults.raises, faults.process_id)
    )
    assert before.value == after.value
    assert (failed.value, len(failed.troubles), failed.cause) == (None, 1, "ZeroDivisionError: on purpose")
    with pytest.raises(OSError, match="No space"):
        executor.submit(faults.fills_the_disk).result()


def test_a_killed_job_is_tried_again_but_not_for_ever(executor, tmp_path):
    jobs = {n: executor.submit(faults.signals_itself, tmp_path / str(n), signal.SIGKILL, n) for n in (1, 99)}
    answers = dict(executor.finished(jobs, lambda: None))
    assert (answers[1].value, answers[1].cause) == ("done", "its process was killed by SIGKILL")
    assert (answers[99].value, len(answers[99].troubles)) == (None, 3)


def test_an_errors_whole_message_is_the_cause(executor):
    assert executor.submit(faults.blames_the_user).result().cause == "mine.py, line 3: reward gave NaN\nat step 7"
    assert executor.submit(faults.raises_on_two_lines).result().cause == "ValueError: first\nsecond"


def test_a_process_is_not_used_again_after_a_cuda_fault(executor, tmp_path):
    once, always, never = (executor.submit(faults.uses_a_gpu, tmp_path / str(n), n).result() for n in (1, 99, 0))
    assert (once.value, once.troubles) == ("done", ("its process had a CUDA fault, and was replaced",))
    assert (always.value, len(always.troubles), "illegal memory access" in always.cause) == (None, 3, True)
    assert (never.value, never.troubles) == ("done", ())


@pytest.mark.slow
def test_a_hung_job_is_stopped_and_a_slow_one_is_not(executor, tmp_path):
    hung = executor.submit(faults.signals_itself, tmp_path / "hung", signal.SIGSTOP, 1)
    slow = executor.submit(faults.works_slowly, PATIENCE + 1)
    assert (slow.result().value, slow.result().troubles) == ("done", ())
    assert hung.result().value == "done"
    assert "no progress" in hung.result().cause
