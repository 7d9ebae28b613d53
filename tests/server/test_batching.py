import asyncio
import threading

from icem_guard.server.batching import BATCH_SIZE, Batcher


async def test_a_job_that_fails_spoils_no_other_in_its_batch():
    batcher = Batcher(lambda jobs: [1 / job for job in jobs])
    first, failed, last = await asyncio.gather(
        *(batcher(job, 1) for job in (1, 0, 4)), return_exceptions=True
    )
    assert (first, type(failed), last) == (1, ZeroDivisionError, 0.25)


async def test_batches_keep_to_their_size_and_outlive_a_caller_who_left():
    batches = []
    batcher = Batcher(lambda jobs: batches.append(jobs) or jobs)
    sizes = {"a": 1, "b": BATCH_SIZE - 1, "c": 2 * BATCH_SIZE, "d": 1, "e": 1}
    tasks = [asyncio.create_task(batcher(*each)) for each in sizes.items()]
    await asyncio.sleep(0)
    tasks.pop(0).cancel()
    assert await asyncio.gather(*tasks) == ["b", "c", "d", "e"]
    assert sorted(batches) == [["a", "d", "e"], ["b"], ["c"]]


async def test_a_short_job_does_not_wait_for_a_long_one():
    short_is_done = threading.Event()
    batcher = Batcher(
        lambda jobs: [short_is_done.wait(30) if job == "long" else short_is_done.set() for job in jobs]
    )
    assert await asyncio.gather(batcher("long", 90_000), batcher("short", 100)) == [True, None]
