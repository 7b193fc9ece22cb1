"""Running tasks on a Dask cluster."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING

from .errors import BackendError

if TYPE_CHECKING:
    from distributed import Client, Future


def connect_client(address: str | None) -> "AbstractContextManager[Client | None]":
    """Return a context with a client of the scheduler at `address`, or with None for None."""
    if address is None:
        return nullcontext()
    try:
        from distributed import Client
    except ImportError as error:
        raise BackendError('a scheduler needs Dask: pip install "dask[distributed]"') from error
    try:
        return Client(address, timeout=15)
    except (OSError, ValueError) as error:
        raise BackendError(f"cannot connect to a Dask scheduler at {address}: {error}") from error


def get_worker_thread_count(client: "Client") -> int:
    """Return how many tasks can run at once now; workers can join at any time."""
    return max(sum(client.nthreads().values()), 1)


def upload_value(client: "Client", value: object) -> "Future":
    """Store `value` as a task's result, which Dask can recompute, unlike scattered data."""
    return client.submit(_call_function, _Constant(value).get_value, pure=False)


def map_ordered[T](
    client: "Client",
    function: Callable[..., T],
    shared_argument: object,
    tasks: Iterable[tuple[object, ...]],
) -> Iterator[T]:
    """Yield `function(shared, *task)` for each task in order, with few results pending."""
    shared_future, pending = upload_value(client, shared_argument), deque["Future"]()
    for task in tasks:
        pending.append(client.submit(function, shared_future, *task, pure=False))
        if len(pending) > 2 * get_worker_thread_count(client):
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


@dataclass(eq=False)
class _Constant:
    """Wraps `value` in a bound method, which Dask does not search for futures."""

    value: object

    def get_value(self) -> object:
        return self.value


def _call_function(function: Callable[[], object]) -> object:
    return function()
