import pytest

from evalsuite.core import broker, jobs
from evalsuite.core.errors import InputError
from evalsuite.core.models import Job

pytestmark = pytest.mark.django_db
HOOKS = {}


def count(run, *, to):
    """Adds the numbers below `to`, with a checkpoint after each."""
    start, total = run.checkpoint or (0, 0)
    run.log(f"from {start}")
    for number in range(start, to):
        HOOKS.pop(number, lambda: None)()
        total += number
        run.save([number + 1, total])
        run.progress(number + 1, to)
    return {"total": total}


def raising(error):
    def hook():
        raise error

    return hook


@pytest.fixture
def nudges(monkeypatch):
    sent = []
    monkeypatch.setattr(broker, "nudge", lambda job_id, queue: sent.append(job_id))
    return sent


@pytest.fixture
def job():
    return jobs.start_job(count, title="Count", params={"to": 5}, background=False)


def test_a_repeated_nudge_runs_a_job_once(job):
    jobs.run_job(job.pk)
    job = jobs.run_job(job.pk)

    assert (job.state, job.result, job.done, job.log) == ("done", {"total": 10}, 5, "from 0\n")


def test_a_cancelled_job_resumes_from_its_checkpoint(job):
    HOOKS[2] = lambda: jobs.cancel_job(job)
    assert jobs.run_job(job.pk).state == "cancelled"

    jobs.retry_job(job)
    job = jobs.run_job(job.pk)

    assert (job.result, job.log) == ({"total": 10}, "from 0\nfrom 2\n")


def test_bad_input_fails_a_job_with_its_message_and_a_bug_with_its_traceback(job):
    HOOKS[0] = raising(InputError("Give a prompt."))
    assert jobs.run_job(job.pk).error == "Give a prompt."

    jobs.retry_job(job)
    HOOKS[0] = raising(KeyError("redis://:hunter2@host"))
    job = jobs.run_job(job.pk)

    assert job.state == "failed"
    assert "Traceback" in job.log
    assert "hunter2" not in job.log + job.error


def test_a_worker_given_up_for_dead_cannot_overwrite_its_successor(job, clock, nudges):
    def stall():
        clock.advance(minutes=5)
        jobs.sweep_jobs()
        jobs.run_job(job.pk)

    HOOKS[3] = stall

    job = jobs.run_job(job.pk)

    assert nudges == [job.pk]
    assert (job.state, job.attempt, job.checkpoint) == ("done", 2, [5, 10])


def test_a_job_that_keeps_killing_its_worker_fails_in_the_end(job, clock, nudges):
    for _ in range(jobs.MAX_CRASHES):
        HOOKS[0] = raising(SystemExit())
        with pytest.raises(SystemExit):
            jobs.run_job(job.pk)
        clock.advance(minutes=5)
        jobs.sweep_jobs()

    assert Job.objects.get().state == "failed"


def test_a_job_waits_out_a_broker_that_is_down(monkeypatch, django_capture_on_commit_callbacks):
    monkeypatch.setattr(broker, "nudge", lambda *_, **__: raising(ConnectionError())())
    with django_capture_on_commit_callbacks(execute=True):
        job = jobs.start_job(count, title="Count", params={"to": 1})

    sent = []
    monkeypatch.setattr(broker, "nudge", lambda job_id, queue: sent.append(job_id))
    jobs.sweep_jobs()
    jobs.sweep_jobs()

    assert sent == [job.pk]
