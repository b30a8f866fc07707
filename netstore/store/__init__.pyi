from .commit.header import Header as Header
from .io.reading import StoredNetwork as StoredNetwork
from .io.writer import Writer as Writer
from .schema import check_name as check_name
from .server.private import PrivateServer as PrivateServer
from .store import Store as Store
