"""What runs on the cluster. An actor keeps no position in the data, so any actor can make any batch."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import ray
import ray.cloudpickle

from stoker._runtime.workers.remote_errors import PickledError


class Identity(NamedTuple):
    """Which actor this is.

    Attributes:
        number: From 0, and below `actors`. A replacement inherits it.
        serial: How many actors the pool has started before this one.
    """

    number: int
    actors: int
    serial: int


class Server(Protocol):
    """Makes the batches of one pipeline, or of one copy of a data set.

    Attributes:
        info: What the driver needs to know of it.
    """

    info: Any

    def make(self, *arguments: Any) -> Any: ...


BuildServer = Callable[[Identity], Server]


def pickle_error(error: BaseException) -> PickledError:
    """With the pickler that has brought the driver's classes here, which alone can give them back as they were."""
    return PickledError.from_error(error, ray.cloudpickle.dumps)


class Actor:
    """Holds servers by number. Its methods return their errors, since Ray would wrap raised ones."""

    def __init__(self, identity: Identity) -> None:
        self._identity = identity
        self._servers: dict[int, Server] = {}

    def find_host(self) -> str:
        return str(ray.get_runtime_context().get_node_id())

    def load(self, number: int, build: list[Any], wanted: list[int]) -> Any:
        """Drops the servers that are not `wanted`, builds another, and gives its `info`.

        `build` holds the reference to a `BuildServer`. Without the list, Ray would unpickle that before the call.
        """
        self._servers = {number: server for number, server in self._servers.items() if number in wanted}
        try:
            server = self._servers[number] = ray.get(build[0])(self._identity)
        except Exception as error:
            return pickle_error(error)
        return server.info

    def make(self, number: int, *arguments: Any) -> Any:
        try:
            return self._servers[number].make(*arguments)
        except Exception as error:
            return pickle_error(error)
