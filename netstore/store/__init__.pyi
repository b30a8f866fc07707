from .header import Header as Header
from .names import check_name as check_name
from .reading import StoredNetwork as StoredNetwork
from .server import PrivateServer as PrivateServer
from .store import Store as Store
from .writer import Writer as Writer
