"""With no key, both ends of a connection belong to one user."""

import codecs
import os
import signal
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
import wire
from serving import PATIENCE_SECONDS, environment_without_key, wait_until
from wire import Client, Peer

OTHER_USER = 54321


@contextmanager
def as_another_user():
    """A socket belongs to whoever creates or accepts it."""
    codecs.lookup("idna")  # Sockets import it late, and that user may not read Python's files.
    try:
        os.seteuid(OTHER_USER)
    except OSError:
        pytest.skip("only root can act as another user")
    try:
        yield
    finally:
        os.seteuid(os.getuid())


def test_another_user_is_refused(server):
    with as_another_user():
        stranger = Peer(server)
    assert stranger.number() == wire.WRONG_KEY
    assert stranger.is_closed()
    assert f"it belongs to user {OTHER_USER}" in server.log()
    Client(server).check_health()


def test_a_key_admits_another_user(start_server):
    server = start_server("--key", "shared")
    with as_another_user():
        client = Client(server, b"shared")
    client.check_health()


def test_the_key_leaves_the_command_line(start_server):
    server = start_server("--key", "hunter2")
    assert b"hunter2" not in Path(f"/proc/{server.process.pid}/cmdline").read_bytes()


def test_a_client_that_has_already_left_is_not_taken_for_root(server):
    server.process.send_signal(signal.SIGSTOP)
    try:
        os.waitid(os.P_PID, server.process.pid, os.WSTOPPED)
        peer = Peer(server)
        peer.send(wire.greeting(b"client:") + wire.initialization())
        peer.close()
    finally:
        server.process.send_signal(signal.SIGCONT)
    wait_until(server.log)
    assert "does not name the user" in server.log()


@pytest.mark.parametrize(
    ("listened", "reached"), [("::1", "::1"), ("127.0.0.1", "::ffff:127.0.0.1")]
)
def test_its_own_user_is_known_over_ipv6(tenure, listened, reached):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    command = [tenure, "serve", "--host", listened, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment_without_key()) as server:
        try:
            port = int(server.stdout.readline().rpartition(b":")[2])
            with socket.create_connection((reached, port), PATIENCE_SECONDS) as connection:
                connection.sendall(wire.greeting(b"client:"))
                assert int.from_bytes(connection.recv(4), "little") == wire.MAGIC
        finally:
            server.terminate()


@pytest.mark.parametrize("key", ["", "shared"])
def test_a_client_uses_the_server_of_another_user_only_with_a_key(build_dir, key):
    with as_another_user():
        listener = socket.create_server(("127.0.0.1", 0))
    listener.settimeout(PATIENCE_SECONDS)
    name = f"remote:127.0.0.1:{listener.getsockname()[1]}"
    command = [build_dir / "examples" / "remote_tensor", name]
    environment = environment_without_key(TENURE_RPC_KEY=key)
    with listener, subprocess.Popen(command, stderr=subprocess.PIPE, env=environment) as client:
        with as_another_user():
            connection, _ = listener.accept()
        with connection:
            greeting = wire.greeting(b"client:" + key.encode())
            assert connection.recv(len(greeting), socket.MSG_WAITALL) == greeting
            connection.sendall(wire.greeting(b"server:" + key.encode()))
            assert bool(connection.recv(1)) == bool(key)
        assert (b"belongs to user %d" % OTHER_USER in client.stderr.read()) == (not key)
