"""`tenure serve` as its users and well-behaved clients see it."""

import os
import signal
import socket
import subprocess

import pytest
import wire
from serving import PATIENCE_SECONDS, environment_without_key, wait_until
from wire import HOST, OPENCL, Client, Peer, RefusedError, device, handle, string, tensor

MIB = 1 << 20


@pytest.fixture(params=[HOST, OPENCL], ids=["host", "opencl"])
def client(request, server):
    connected = Client(server, kind=request.param)
    assert connected.attribute(0), "the server has no such device"
    return connected


@pytest.fixture
def taken_port():
    """With this port a server cannot listen anywhere, even if it wrongly tries."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield str(listener.getsockname()[1])


def refusal(tenure, *flags):
    result = subprocess.run(
        [tenure, "serve", *flags],
        env=environment_without_key(),
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
        check=False,
    )
    assert result.stdout == ""
    return result.returncode, result.stderr


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--host", "0.0.0.0"], "needs a key"),
        (["--host", "0.0.0.0", "--key", ""], "needs a key"),
        (["--port", "65536"], "from 0 to 65535"),
        (["--port", "http"], "from 0 to 65535"),
        (["--limit", "0"], "allows nothing"),
        (["--limit", "lots"], "--limit 'lots'"),
        (["--key", "two words"], "no spaces"),
        (["--key", "k" * 256], "at most 255"),
        (["extra"], "unexpected argument"),
    ],
)
def test_bad_flags_are_refused(tenure, taken_port, flags, cause):
    status, message = refusal(tenure, "--port", taken_port, *flags)
    assert status == 2
    assert cause in message


def test_a_taken_port_is_named(tenure, taken_port):
    status, message = refusal(tenure, "--port", taken_port)
    assert status == 1
    assert f"cannot listen on 127.0.0.1:{taken_port}" in message


def test_the_key_may_come_from_the_environment(start_server):
    server = start_server(TENURE_RPC_KEY="secret")
    Client(server, b"secret").check_health()
    stranger = Peer(server)
    stranger.send(wire.greeting(b"client:"))
    assert stranger.number() == wire.WRONG_KEY


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_stops_it_with_clients_in_mid_copy(server, client, number):
    reader = Client(server, kind=client.kind)
    reader.send(wire.download_request(reader.allocate(32 * MIB), 32 * MIB, kind=client.kind))
    client.send(wire.upload_head(client.allocate(MIB), MIB, kind=client.kind) + b"start")
    silent = Peer(server)
    server.process.send_signal(number)
    assert server.process.wait(PATIENCE_SECONDS) == 0
    assert client.is_closed()
    assert silent.is_closed()


def test_data_makes_the_round_trip_at_any_size_and_offset(client):
    memory, other = client.allocate(4 * MIB), client.allocate(4 * MIB)
    for size, offset in [(0, 4 * MIB), (1, 0), (8192, 3), (8193, 1), (3 * MIB + 5, 77)]:
        data = os.urandom(size)
        client.upload(memory, data, offset)
        ends = tensor(memory, size, offset, client.kind), tensor(other, size, 9, client.kind)
        client.ask(wire.COPY, *ends, wire.NULL)
        assert client.download(memory, size, offset) == data
        assert client.download(other, size, 9) == data


def test_a_session_may_arrive_a_byte_at_a_time(server):
    peer = Peer(server)

    def trickle(data):
        for byte in data:
            peer.send(bytes([byte]))
            os.sched_yield()

    trickle(wire.greeting(b"client:"))
    assert peer.number() == wire.MAGIC
    peer.reader.read(peer.number())
    trickle(bytes(8) + wire.initialization())
    peer.answer()
    trickle(wire.packet(wire.ALLOCATE_TENSOR, wire.values(tensor(0, 100), wire.NULL)))
    memory = peer.answer()
    trickle(wire.upload_head(memory, 100) + bytes(range(100)) + wire.download_request(memory, 100))
    assert [peer.answer(), peer.answer()] == [None, bytes(range(100))]
    trickle(wire.packet(wire.SHUTDOWN))
    assert peer.is_closed()
    assert server.log() == ""


def test_streams_are_created_chosen_and_freed(client):
    here = device(client.kind)
    stream = client.ask(wire.CREATE_STREAM, here)
    client.ask(wire.SET_STREAM, here, handle(stream))
    assert client.ask(wire.GET_STREAM, here) == stream != 0
    client.ask(wire.SYNC_STREAM, here, handle(stream))
    client.ask(wire.FREE_STREAM, here, handle(stream))
    assert client.ask(wire.GET_STREAM, here) == 0
    with pytest.raises(RefusedError, match="names no stream"):
        client.ask(wire.SYNC_STREAM, here, handle(stream))


def test_a_missing_device_does_not_exist(server):
    client = Client(server)
    for kind, index in [(10, 0), (HOST, 1), (HOST, -1), (999, 0)]:
        assert client.ask(wire.GET_ATTRIBUTE, device(kind, index), wire.integer(0)) == 0
        with pytest.raises(RefusedError, match=r"TN_UNAVAILABLE.*no device"):
            client.ask(wire.SET_DEVICE, device(kind, index))


def test_it_has_no_function_that_loads_code_or_touches_files(server):
    client = Client(server)
    for name in (b"load_module", b"upload", b"download", b"remove", b"listdir"):
        assert client.ask(wire.FIND_FUNCTION, string(b"tvm.rpc.server." + name)) == 0
    with pytest.raises(RefusedError, match="no session constructors"):
        client.exchange(wire.initialization(b"0.8.0", string(b"rpc.Connect")))


def test_a_client_never_sees_the_bytes_of_another(server, client):
    other = Client(server, kind=client.kind)
    for size in (1000, 3 * MIB):
        kept, secret = client.allocate(size), client.allocate(size)
        client.upload(secret, b"s" * size)
        with pytest.raises(RefusedError, match="names no memory"):
            other.download(secret, size)
        client.free(secret)
        mine = other.allocate(size)
        assert other.download(mine, size) == bytes(size)
        other.free(mine)
        client.free(kept)


def test_the_limit_covers_all_clients_and_returns_with_them(start_server):
    server = start_server("--limit", "8M")
    first, second = Client(server), Client(server)
    first.allocate(6 * MIB)
    assert second.attribute(wire.FREE_BYTES) == 2 * MIB
    with pytest.raises(RefusedError, match=r"TN_LIMIT_EXCEEDED.*limit 8"):
        second.allocate(3 * MIB)
    first.close()
    wait_until(lambda: second.attribute(wire.FREE_BYTES) == 8 * MIB)
    second.allocate(8 * MIB)


def test_a_session_ends_at_the_timeout_that_it_asked_for(server):
    peer = Peer(server)
    peer.greet(b" -timeout=0.05")
    with pytest.raises(RefusedError, match="timeout has passed"):
        peer.answer()
    assert peer.is_closed()


def test_a_large_copy_is_not_buffered(server):
    if server.is_sanitized():
        pytest.skip("a sanitizer's own memory hides the server's")
    client = Client(server)
    memory = client.allocate(64 * MIB)
    peak_kib = server.status("VmHWM")
    client.upload(memory, bytes(64 * MIB))
    assert len(client.download(memory, 64 * MIB)) == 64 * MIB
    assert server.status("VmHWM") - peak_kib < 4096


def test_a_fill_that_ends_inside_a_byte_is_not_buffered(server):
    if server.is_sanitized():
        pytest.skip("a sanitizer's own memory hides the server's")
    client = Client(server)
    fill = client.ask(wire.FIND_FUNCTION, string(b"tenure.fill_random"))
    memory = client.allocate(8 * MIB)
    peak_kib = server.status("VmHWM")
    client.call(fill, tensor(memory, 8 * MIB * 8 // 7, bits=7))
    assert client.download(memory, 16, 8 * MIB - 17) != bytes(16)
    assert server.status("VmHWM") - peak_kib < 4096


@pytest.fixture
def limited_client(start_server):
    connected = Client(start_server("--limit", "32M"), kind=OPENCL)
    assert connected.attribute(0), "the server has no OpenCL device"
    return connected


def test_staging_counts_against_the_limit(limited_client):
    client = limited_client
    fill = client.ask(wire.FIND_FUNCTION, string(b"tenure.fill_random"))
    memory = client.allocate(32 * MIB)
    whole = tensor(memory, 4 * MIB, kind=OPENCL, bits=64)
    client.ask(wire.ALLOCATE_TENSOR, tensor(0, 30 * MIB), wire.NULL)
    client.call(fill, whole)
    assert client.download(memory, 32 * MIB)[-8:] != bytes(8)

    rest = client.ask(wire.ALLOCATE_TENSOR, tensor(0, 2 * MIB), wire.NULL)
    for staged in (
        lambda: client.call(fill, whole),
        lambda: client.upload(memory, bytes(MIB)),
        lambda: client.download(memory, MIB),
    ):
        with pytest.raises(RefusedError, match=r"TN_LIMIT_EXCEEDED: cannot stage.*limit 32"):
            staged()
    client.ask(wire.FREE, device(HOST), handle(rest))
    client.upload(memory, b"alive")
    assert client.download(memory, 5) == b"alive"


def test_a_fill_in_small_chunks_gives_the_values_that_the_host_gets(limited_client):
    client = limited_client
    fill = client.ask(wire.FIND_FUNCTION, string(b"tenure.fill_random"))
    filled = []
    for kind in (OPENCL, HOST):
        client.kind = kind
        memory = client.allocate(3 * MIB + 8)
        count = (3 * MIB + 8) // 8
        client.call(fill, tensor(memory, count, kind=client.kind, bits=64), wire.integer(7))
        filled.append(client.download(memory, 3 * MIB + 8))
    assert filled[0] == filled[1]


def test_the_example_prints_what_the_server_filled(build_dir, server):
    command = [build_dir / "examples" / "remote_tensor", server.name]
    words = subprocess.check_output(command, env=environment_without_key(), text=True).split()
    assert len(words) == 4
    assert all(1 <= float(word) <= 10 for word in words)
