"""Runs one function over many chunks of work: in this process, or in Ray Data actors."""

import logging
import os
import pickle
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from icem_guard.compute.devices import Item, Outcome
from icem_guard.errors import ICEMError, first_line


@dataclass(frozen=True)
class Ray:
    """With no address, a local Ray is started for the job and stopped after it."""

    workers: int = 2
    address: str | None = None


def map_chunks(
    load: Callable[[], Callable[[Item], Outcome]], chunks: Iterable[Item], engine: Ray | None
) -> Iterator[Outcome]:
    """One outcome for each chunk, in order. `load` makes the function, once in each worker."""
    return map(load(), chunks) if engine is None else _map_on_ray(load, chunks, engine)


class _Actor:
    """Chunks travel pickled, between our own processes only, so that Arrow reinterprets no user's cell."""

    def __init__(self, load: Callable[[], Callable[[Any], Any]]) -> None:
        self._load = load
        self._run: Callable[[Any], Any] | None = None

    def __call__(self, batch: Any) -> dict[str, list[bytes]]:
        chunks = map(pickle.loads, batch["chunk"].to_pylist())
        return {"chunk": [pickle.dumps(self._outcome(chunk)) for chunk in chunks]}

    def _outcome(self, chunk: Any) -> Any:
        # Returned and not raised: Ray would retry it, then bury the message in a traceback.
        try:
            self._run = self._run or self._load()
            return self._run(chunk)
        except ICEMError as error:
            return error


def _map_on_ray(
    load: Callable[[], Callable[[Item], Outcome]], chunks: Iterable[Item], engine: Ray
) -> Iterator[Outcome]:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        import ray
        import ray.data
    except ImportError:
        raise ICEMError('--engine ray needs the ray extra: pip install ".[ray]"') from None
    ours = not ray.is_initialized()
    if ours:
        local = {"include_dashboard": False, "num_cpus": max(os.cpu_count() or 1, engine.workers)}
        try:
            ray.init(
                engine.address or "local",
                logging_level=logging.ERROR,
                log_to_driver=False,
                **({} if engine.address else local),
            )
        except (OSError, ValueError, RuntimeError) as error:
            raise ICEMError(f"Cannot start or join Ray: {first_line(error)}") from None
    try:
        for row in _dataset(load, chunks, engine.workers):
            outcome = pickle.loads(row["chunk"])
            if isinstance(outcome, ICEMError):
                raise outcome
            yield outcome
    finally:
        if ours:
            ray.shutdown()


def _dataset(load: Callable[[], Callable[[Any], Any]], chunks: Iterable[Any], workers: int) -> Iterator[Any]:
    import pyarrow
    import ray

    resources = ray.cluster_resources()
    if resources.get("CPU", 0) < workers:
        raise ICEMError(
            f"The Ray cluster has {resources.get('CPU', 0):.0f} CPUs, too few for {workers} workers."
        )
    context = ray.data.DataContext.get_current()
    context.execution_options.preserve_order = True
    context.enable_progress_bars = False
    logging.getLogger("ray.data").setLevel(logging.ERROR)
    # Ray's object store spills to disk, so the input need not fit in this process.
    blocks = [ray.put(pyarrow.table({"chunk": [pickle.dumps(chunk)]})) for chunk in chunks]
    if not blocks:
        return
    largest_node = max(node["Resources"].get("CPU", 0) for node in ray.nodes() if node["Alive"])
    mapped = ray.data.from_arrow_refs(blocks).map_batches(
        _Actor,
        fn_constructor_args=[load],
        batch_size=None,
        batch_format="pyarrow",
        compute=ray.data.ActorPoolStrategy(size=workers),
        num_cpus=max(1, int(min(resources["CPU"], largest_node) // workers)),
        num_gpus=1 if resources.get("GPU", 0) >= workers else 0,
    )
    yield from mapped.iter_rows()
