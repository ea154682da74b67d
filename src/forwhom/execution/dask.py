"""Passes over the data on the workers of a Dask cluster. Each reads its own pieces, and sends back their sums."""

import logging
import pickle
import sys
import time
import warnings
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import PackageNotFoundError, version
from itertools import accumulate
from typing import Any, TypeVar

from forwhom.columns.table import Table, numbered
from forwhom.config.source import readable
from forwhom.errors import AuditError
from forwhom.execution.chunks import Job
from forwhom.execution.failures import reason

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
PATIENCE_SECONDS = 120
"""How long a scheduler may stay silent, or without a worker that takes tasks."""
LOCAL = "local"
PYTHON = "{}.{}".format(*sys.version_info)
FORWHOM = version("forwhom")


@dataclass(frozen=True)
class Cluster:
    client: Any
    shown: str
    checked: set[str] = field(default_factory=set)
    """The workers whose versions have been compared."""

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
        with self._explaining():
            while time.monotonic() - staffed < PATIENCE_SECONDS:
                with suppress(TimeoutError):
                    future.exception(timeout=1)  # which waits, and never raises the task's own TimeoutError
                try:
                    if future.done():
                        return future.result(timeout=PATIENCE_SECONDS)
                except TimeoutError:
                    if future.status == "error":
                        raise
                if self.running_workers():
                    staffed = time.monotonic()
        raise AuditError(
            f"For {PATIENCE_SECONDS} seconds, {self.shown} has had no worker that takes tasks. "
            "Start one with `dask worker`, or give more memory to those that have paused."
        )

    def running_workers(self) -> list[str]:
        """Checks any that are new to it."""
        workers = self._ask(self.client.scheduler.identity)["workers"]
        if not workers.keys() <= self.checked:
            self.check_versions()
        return [address for address, worker in workers.items() if worker["status"] == "running"]

    def check_versions(self) -> None:
        """Sends no code of ours, whose bytecode would crash another Python."""
        found = self._ask(self.client.get_versions)
        for about in (found["scheduler"], *found["workers"].values()):
            if (python := ".".join(about["host"]["python"].split(".")[:2])) != PYTHON:
                raise AuditError(
                    f"Part of {self.shown} runs Python {python}, and this process {PYTHON}. "
                    "Use one version here, on the scheduler and on every worker."
                )
        for address, answer in self._ask(
            partial(self.client.run, version, "forwhom", on_error="return")
        ).items():
            if isinstance(answer, str | PackageNotFoundError) and answer != FORWHOM:  # or it has just left
                theirs = f"forwhom {answer}" if isinstance(answer, str) else "no forwhom"
                raise AuditError(
                    f"A worker of {self.shown} has {theirs}. Install forwhom {FORWHOM} on every worker."
                )
            self.checked.add(address)

    def _ask(self, question: Callable[[], Any]) -> Any:
        with self._explaining():
            try:
                return self.client.sync(question, callback_timeout=PATIENCE_SECONDS)
            except TimeoutError:
                raise AuditError(
                    f"For {PATIENCE_SECONDS} seconds, {self.shown} has not answered. Check it and its workers."
                ) from None
            except OSError as error:
                raise distributed.comm.CommClosedError from error

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except distributed.KilledWorker:
            raise AuditError(
                f"A task killed several workers of {self.shown}. Give each thread of a worker 1 GB of memory."
            ) from None
        except (CancelledError, distributed.comm.CommClosedError):
            raise AuditError(f"The connection to {self.shown} was lost. Check it, and run again.") from None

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
        cluster.check_versions()
        cluster.result(cluster.client.submit(bytes, pure=False))  # a cluster may start workers on demand
        cluster.running_workers()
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
            f"Cannot reach a Dask scheduler at {readable(address)} ({reason(error, address)}). Check that it "
            "runs, and write its address as in tcp://host:8786, or remove `scheduler` to audit on this machine."
        ) from None
