from msgspec import field

from dsh_installcheck.bundle.observation import Observed


class Client(Observed):
    page_status: int = 0
    has_manifest: bool = False
    listed: bool = False
    status: int = 0
    syntax_error: str = ""
    threw: str = ""
    registered: list[str] = field(default_factory=list)


class Probed(Observed):
    client: Client | None = None
