import pytest
from serving import Server


@pytest.fixture
def start_server(tenure, tmp_path):
    """Starts `tenure serve` on loopback. Afterwards each server must stop cleanly on SIGTERM."""
    servers = []

    def start(*flags, **options):
        servers.append(Server(tenure, tmp_path / f"server-{len(servers)}.log", *flags, **options))
        return servers[-1]

    yield start
    assert [server.stop() for server in servers] == [0] * len(servers), [
        server.log()[-3000:] for server in servers
    ]


@pytest.fixture
def server(start_server):
    return start_server()
