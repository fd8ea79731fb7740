"""Connecting to a Dask scheduler, so that its workers read the files."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from lineal.errors import LinealError, printable, quoted, require

CONNECT_SECONDS = 10
ON_CLUSTER = ContextVar("lineal_on_cluster", default=False)


@contextmanager
def on_cluster(address: str | None) -> Iterator[None]:
    """Within the block, paths are read by the workers of the Dask scheduler at `address`.

    They use lineal's own reader, so each needs lineal, and must see the files at the same paths as
    this machine does. With no address, nothing changes.
    """
    if address is None:
        yield
        return
    distributed = require("distributed", "dask")
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise LinealError(
            f"No Dask scheduler answers at {quoted(address)}. "
            "`dask scheduler` starts one, and prints its address."
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except TimeoutError:
            raise LinealError(
                f"The scheduler has no workers. Start one with `dask worker {printable(address)}`."
            ) from None
        token = ON_CLUSTER.set(True)
        try:
            yield
        finally:
            ON_CLUSTER.reset(token)
