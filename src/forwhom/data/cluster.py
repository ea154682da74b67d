"""Passes over the data on the workers of a Dask cluster. Each reads its own pieces, and sends back their sums."""

import logging
import pickle
import time
import warnings
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from importlib.metadata import PackageNotFoundError, version
from itertools import accumulate
from typing import Any, TypeVar

from forwhom.config.source import readable
from forwhom.data.chunks import Job
from forwhom.data.table import Table, numbered
from forwhom.errors import AuditError

try:
    import cloudpickle
    import dask
    import distributed
except ImportError:
    raise AuditError(
        "`scheduler` needs Dask. Install forwhom with its `dask` extra, or remove `scheduler`."
    ) from None

Result = TypeVar("Result")
CONNECT_SECONDS = 10
WORKER_SECONDS = 120
"""How long a cluster may stay without a worker."""
LOCAL = "local"


@dataclass(frozen=True)
class Cluster:
    client: Any
    shown: str

    def results(self, work: Callable[..., Result], *arguments: Sequence[Any]) -> Iterator[Result]:
        """As `map`. An argument may be a Dask task, whose value the worker then gets."""

        # Local functions travel whole, and the rest as bytes, so that the scheduler needs no forwhom.
        def run(packed_work: bytes, *packed: Any) -> bytes:
            values = (pickle.loads(one) if isinstance(one, bytes) else one for one in packed)
            return bytes(cloudpickle.dumps(pickle.loads(packed_work)(*values)))

        # As a task, and not as scattered data, it outlives the workers that hold it.
        shared = dask.delayed(bytes)(cloudpickle.dumps(partial(_or_fault, work)))
        tasks = [
            dask.delayed(run)(
                shared, *(one if dask.is_dask_collection(one) else cloudpickle.dumps(one) for one in own)
            )
            for own in zip(*arguments, strict=True)
        ]
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            futures = self.client.compute(tasks)[::-1]
        while futures:
            found = pickle.loads(self.result(futures.pop()))
            if isinstance(found, AuditError):
                raise found
            yield found

    def result(self, future: Any) -> Any:
        """Dask repeats a lost worker's tasks on another, but would wait for one for ever."""
        staffed = time.monotonic()
        try:
            while time.monotonic() - staffed < WORKER_SECONDS:
                with suppress(TimeoutError):
                    return future.result(timeout=1)
                if self.client.nthreads():
                    staffed = time.monotonic()
        except distributed.KilledWorker:
            raise AuditError(
                f"A task killed several workers of {self.shown}. Give each thread of a worker 1 GB of memory."
            ) from None
        except (CancelledError, distributed.comm.CommClosedError):
            raise AuditError(f"The connection to {self.shown} was lost. Check it, and run again.") from None
        raise AuditError(
            f"For {WORKER_SECONDS} seconds, {self.shown} has had no worker. Start one with `dask worker`."
        )

    def reader(
        self, pieces: Sequence[Any], chunks: Callable[[Any], Iterator[Table]] = lambda piece: piece()
    ) -> "OnCluster":
        """Counts the rows of each piece first, so that a worker knows where in the source its own stand."""
        lengths = list(self.results(lambda piece: sum(map(len, chunks(piece))), pieces))
        return OnCluster(self, pieces, chunks, [0, *accumulate(lengths)])


@dataclass(frozen=True)
class OnCluster:
    cluster: Cluster
    pieces: Sequence[Any]
    chunks: Callable[[Any], Iterator[Table]]
    starts: list[int]

    @property
    def rows(self) -> int:
        return self.starts[-1]

    def sums(self, job: Job) -> Iterator[tuple[int, Any]]:
        chunks = self.chunks
        return self.cluster.results(
            lambda piece, start: job.sum_of(map(job.summary, numbered(chunks(piece), start))),
            self.pieces,
            self.starts[:-1],
        )

    def first(self, summarise: Callable[[Table], Result]) -> Result:
        chunks = self.chunks
        piece = self.pieces[bisect_right(self.starts, 0) - 1 if self.rows else 0]
        return next(self.cluster.results(lambda own: summarise(next(chunks(own))), [piece]))


def _or_fault(work: Callable[..., Any], *arguments: Any) -> Any:
    """Bad input is an answer, and no failure for the worker to log."""
    try:
        return work(*arguments)
    except AuditError as fault:
        return fault


@contextmanager
def connected(address: str | None) -> Iterator[Cluster]:
    """With no address, the caller's own client."""
    with ExitStack() as opened:
        if address is None:
            cluster = Cluster(distributed.get_client(), "the Dask cluster")
        else:
            cluster = Cluster(_client(address, opened), f"the Dask scheduler at {readable(address)}")
        _check_workers(cluster)
        yield cluster


def _client(address: str, opened: ExitStack) -> Any:
    target: Any = address
    if address.lower() == LOCAL:
        # Threads, since processes would run the caller's script again, and listen for code from any local user.
        loopback = "127.0.0.1:0"
        target = opened.enter_context(
            distributed.LocalCluster(
                processes=False,
                dashboard_address=loopback,
                worker_dashboard_address=loopback,
                scheduler_kwargs={"dashboard": False},
                silence_logs=logging.ERROR,
            )
        )
    try:
        return opened.enter_context(distributed.Client(target, timeout=CONNECT_SECONDS, set_as_default=False))
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise AuditError(
            f"Cannot reach a Dask scheduler at {readable(address)} ({readable(str(error)).rstrip('.')}). Check that it "
            "runs, and write its address as in tcp://host:8786, or remove `scheduler` to audit on this machine."
        ) from None


def _check_workers(cluster: Cluster) -> None:
    def installed() -> str:
        try:
            return f"forwhom {version('forwhom')}"
        except PackageNotFoundError:
            return "no forwhom"

    theirs = cluster.result(cluster.client.submit(installed, pure=False))
    if theirs != installed():
        raise AuditError(f"A worker of {cluster.shown} has {theirs}. Install {installed()} on every worker.")
