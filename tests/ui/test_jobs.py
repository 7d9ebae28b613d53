import logging
import threading

import pytest

from icem_guard import ICEMError
from icem_guard.ui import jobs
from icem_guard.ui.jobs import MAX_WAITING, Job, JobQueue
from tests.ui.headless import finished, wait_until


def test_a_full_lane_says_so_and_a_cancelled_job_gives_up_its_place():
    queue, gate, ran = JobQueue("the test"), threading.Event(), []
    running = queue.submit(lambda _: gate.wait())
    wait_until(lambda: running.status == "running")
    waiting = [queue.submit(lambda _, n=n: ran.append(n)) for n in range(MAX_WAITING)]
    with pytest.raises(ICEMError, match="The server is busy"):
        queue.submit(print)
    waiting[0].cancel()
    last = queue.submit(lambda _: ran.append(MAX_WAITING))
    gate.set()
    finished(last)
    assert ran == list(range(1, MAX_WAITING + 1))


def test_a_running_job_stops_at_its_next_report():
    def work(progress):
        for step in range(10):
            progress("Counting", step, 10)
            if step == 3:
                job.cancel()

    job = Job(work)
    job.run()
    assert (job.status, job.done) == ("cancelled", 3)


def test_time_left_follows_the_pace_of_the_current_stage(monkeypatch):
    def work(progress):
        for second, *report in [(0, "First", 0, 5), (100, "Second", 0, 10), (106, "Second", 2, 10)]:
            clock.monotonic = lambda second=second: second
            progress(*report)

    clock = type("Clock", (), {"monotonic": staticmethod(lambda: 0)})()
    monkeypatch.setattr(jobs, "time", clock)
    job = Job(work)
    job.run()
    assert job.seconds_left == 24


def test_a_job_keeps_its_own_notices_and_hides_an_unexpected_error():
    log = logging.getLogger("icem_guard.test")

    def work(_):
        other = threading.Thread(target=log.warning, args=["another visitor's"])
        other.start()
        other.join()
        log.warning("mine")
        raise KeyError("/a/place/on/the/server")

    job = Job(work)
    job.run()
    assert (job.status, job.notices) == ("failed", ["mine"])
    assert "server's log" in job.error
