"""Networks kept in Neo4j, and the private server."""

from typing import TYPE_CHECKING

from netstore.lazy import exports

if TYPE_CHECKING:
    from netstore.store.header import Header
    from netstore.store.names import check_name
    from netstore.store.reading import StoredNetwork
    from netstore.store.server import PrivateServer
    from netstore.store.store import Store
    from netstore.store.writer import Writer

__all__ = ["Header", "PrivateServer", "Store", "StoredNetwork", "Writer", "check_name"]
__getattr__ = exports(
    __name__,
    {
        "Header": "netstore.store.header",
        "PrivateServer": "netstore.store.server",
        "Store": "netstore.store.store",
        "StoredNetwork": "netstore.store.reading",
        "Writer": "netstore.store.writer",
        "check_name": "netstore.store.names",
    },
)
