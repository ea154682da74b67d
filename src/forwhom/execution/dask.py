"""Passes over the data on the workers of a Dask cluster. Each reads its own pieces, and sends back their sums."""

import logging
import operator
import pickle
import sys
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import PackageNotFoundError, version
from itertools import accumulate
from typing import Any, TypeVar
from uuid import uuid4

from forwhom.columns.table import Table, numbered
from forwhom.config.source import readable
from forwhom.errors import AuditError
from forwhom.execution.allocator import reuse_memory
from forwhom.execution.chunks import Job, Reader
from forwhom.execution.failures import reason
from forwhom.execution.spill import Kept, Piece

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
    holders: dict[str, list[str]] = field(default_factory=dict)
    """The worker that keeps each piece. Dask takes a piece to be cheap to move, but another must read it again."""

    def results(self, work: Callable[..., Result], *arguments: Sequence[Any]) -> Iterator[Result]:
        """As `map`. An argument may be a Dask task or future, whose value the worker then gets."""
        return self._fetched(self._submit(partial(_packed, work), *arguments)[::-1])

    def _fetched(self, futures: list[Any]) -> Iterator[Any]:
        """From the last to the first. The workers can forget each once it is here."""
        while futures:
            found = pickle.loads(self.result(futures.pop()))
            if isinstance(found, AuditError):
                raise found
            yield found

    def _submit(self, work: Callable[..., Any], *arguments: Sequence[Any]) -> list[Any]:
        # Local functions travel whole, and the rest as bytes, so that the scheduler needs no forwhom.
        def run(packed_work: bytes, *packed: Any) -> Any:
            values = (pickle.loads(one) if isinstance(one, bytes) else one for one in packed)
            return pickle.loads(packed_work)(*values)

        # As a task, and not as scattered data, it outlives the workers that hold it.
        shared = dask.delayed(bytes)(cloudpickle.dumps(work))
        tasks = []
        for own in zip(*arguments, strict=True):
            holders = self.holders.get(own[0].key) if isinstance(own[0], distributed.Future) else None
            with dask.annotate(**({"workers": holders, "allow_other_workers": True} if holders else {})):
                tasks.append(dask.delayed(run)(shared, *map(_as_argument, own)))
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return list(self.client.compute(tasks))

    def result(self, future: Any) -> Any:
        return self._wait(future, fetch=True)

    def _wait(self, future: Any, fetch: bool = False) -> Any:
        """Dask repeats a lost worker's tasks on another, but would wait for one for ever."""
        staffed = time.monotonic()
        with self._explaining():
            while time.monotonic() - staffed < PATIENCE_SECONDS:
                with suppress(TimeoutError):
                    future.exception(timeout=1)  # which waits, and never raises the task's own TimeoutError
                try:
                    if future.done():
                        is_wanted = fetch or future.status != "finished"
                        return future.result(timeout=PATIENCE_SECONDS) if is_wanted else None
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
        self._ask(partial(self.client.run, reuse_memory, True, on_error="ignore"))

    def leave(self) -> None:
        with suppress(OSError, CancelledError):  # the audit's own error says more
            restore = partial(self.client.run, reuse_memory, False, on_error="ignore")
            self.client.sync(restore, callback_timeout=CONNECT_SECONDS)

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

    def read_once(self, pieces: Sequence[Piece]) -> tuple[Reader, int]:
        kept = self._submit(partial(_or_fault, partial(Kept.of, uuid4().hex)), pieces)
        for future in kept:
            self._wait(future)
        self.holders.update(self._ask(partial(self.client.who_has, kept)))
        lengths: list[Any] = list(
            self.results(lambda one: one if isinstance(one, AuditError) else one.rows, kept)
        )
        return OnCluster(self, kept, operator.call, lengths), sum(lengths)


@dataclass(frozen=True)
class OnCluster:
    cluster: Cluster
    pieces: Sequence[Any]
    chunks: Callable[[Any], Iterator[Table]]
    lengths: list[int]
    """Of the pieces, so that a worker knows where in the source its own stand."""

    def sums(self, job: Job) -> Iterator[tuple[int, Any]]:
        starts = list(accumulate(self.lengths[:-1], initial=0))
        return self.cluster.results(partial(_sum_of_piece, job, self.chunks), self.pieces, starts)


def _sum_of_piece(
    job: Job, chunks: Callable[[Any], Iterator[Table]], piece: Any, start: int
) -> tuple[int, Any]:
    if isinstance(piece, AuditError):  # it was read again, after its worker was lost
        raise piece
    return job.sum_of(map(job.summary, numbered(chunks(piece), start)))


def _as_argument(value: Any) -> Any:
    is_on_cluster = isinstance(value, distributed.Future) or dask.is_dask_collection(value)
    return value if is_on_cluster else cloudpickle.dumps(value)


def _packed(work: Callable[..., Any], *arguments: Any) -> bytes:
    return bytes(cloudpickle.dumps(_or_fault(work, *arguments)))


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
        opened.callback(cluster.leave)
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
