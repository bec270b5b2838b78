"""Clients that break the rules get an error or are dropped, while another client carries on."""

import os
import signal
import struct

import pytest
import wire
from serving import wait_until
from wire import NULL, Client, Peer, RefusedError, device, handle, integer, packet, string, tensor

MIB = 1 << 20
CPU = device(wire.HOST)


@pytest.fixture
def server(start_server):
    started = start_server("--limit", "256M")
    bystander = Client(started)
    memory = bystander.allocate(9)
    bystander.upload(memory, b"untouched")
    yield started
    assert bystander.download(memory, 9) == b"untouched"
    Client(started).check_health()


def test_a_wrong_key_is_refused(start_server):
    server = start_server("--key", "secret")
    for text in (b"client:", b"client:secre", b"client:secrets", b"client:Secret", b"secret", b""):
        peer = Peer(server)
        peer.send(wire.greeting(text) + wire.initialization())
        assert peer.number() == wire.WRONG_KEY
        assert peer.is_closed()
    Client(server, b"secret -timeout=600").check_health()
    assert server.log().count("wrong key") == 6
    assert "secre" not in server.log()


def test_a_bad_greeting_is_dropped(server):
    lengths = (struct.pack("<ii", wire.MAGIC, length) for length in (-1, 1024))
    for text in (b"GET / HTTP/1.1\r\n\r\n", *lengths):
        peer = Peer(server)
        peer.send(text)
        assert peer.is_closed()


def test_a_session_must_start_with_the_right_version(server):
    peer = Peer(server)
    peer.greet()
    with pytest.raises(RefusedError, match="must start with"):
        peer.exchange(packet(wire.SET_DEVICE, wire.values(CPU)))
    with pytest.raises(RefusedError, match=r"only protocol 0\.8\.0"):
        peer.exchange(wire.initialization(b"0.7.0"))


def test_the_older_encoding_is_told_so_in_its_own_terms(server):
    for request in (
        packet(wire.FIND_FUNCTION, struct.pack("<iiQ", 1, 11, 3) + b"abc"),
        packet(wire.FIND_FUNCTION, struct.pack("<iiQ", 1, 11, 65) + b"n" * 65),
        packet(wire.ALLOCATE_TENSOR, struct.pack("<iii", 2, 7, 4) + wire.span(0, 16)),
        packet(wire.GET_ATTRIBUTE, struct.pack("<iiiiiq", 2, 6, 0, 4, 0, 0)),
    ):
        client = Client(server)
        client.send(request)
        opcode, body = client.raw_answer()
        assert opcode == wire.EXCEPTION
        assert struct.unpack_from("<iiQ", body) == (1, 11, len(body) - 16)
        assert b"use TVM 0.21 or later" in body
        assert client.is_closed()


def test_a_broken_frame_is_named_and_dropped_before_its_body_arrives(server):
    many_axes = struct.pack("<Qiii", 0, 1, 0, 65)
    for request, cause in (
        (packet(99, bulk_bytes=100), "unknown opcode 99"),
        (packet(-1), "unknown opcode -1"),
        (packet(0), "unknown opcode 0"),
        (packet(wire.RETURN, wire.values()), "not a request"),
        (packet(wire.DATA, bulk_bytes=100), "not a request"),
        (struct.pack("<Q", 3), "has no opcode"),
        (packet(wire.CALL, bulk_bytes=MIB), "past the limit of 1.0 MiB"),
        (struct.pack("<Qi", 2**64 - 1, wire.CALL), "past the limit"),
        (packet(wire.UPLOAD, bulk_bytes=1 << 40), "past the limit of 1.0 TiB"),
        (packet(wire.UPLOAD, many_axes, 1000), "65 axes"),
        (packet(wire.UPLOAD, wire.span(1, 8) + struct.pack("<Q", 8), 9), "8 bytes comes with 9"),
    ):
        client = Client(server)
        with pytest.raises(RefusedError, match=cause):
            client.exchange(request)
        assert client.is_closed()
        assert cause in server.log()


def test_a_bad_request_is_named_and_the_session_goes_on(server):
    client = Client(server)
    uint8 = struct.pack("<iBBHi", 5, 1, 8, 1, 0)
    overflowing = struct.pack("<iQiiiBBHqqQ", 7, 0, 1, 0, 2, 1, 8, 1, 1 << 62, 4, 0)
    no_lanes = struct.pack("<iQiiiBBHQ", 7, 0, 1, 0, 0, 1, 8, 0, 0)
    for opcode, body, cause in (
        (wire.FREE, wire.values(CPU), "wrong number or types"),
        (wire.FREE, wire.values(CPU, integer(1)), "wrong number or types"),
        (wire.FREE, struct.pack("<i", -1), "-1 values"),
        (wire.FREE, wire.values(*[NULL] * 65), "65 values"),
        (wire.SET_DEVICE, wire.values(CPU) + b"x", "after its last value"),
        (wire.FIND_FUNCTION, wire.values(struct.pack("<iQ", 8, 2**63)), "ends inside a value"),
        (wire.CALL, bytes(8) + wire.values(struct.pack("<iQ", 68, 1)), "cannot be passed"),
        (wire.ALLOCATE, wire.values(CPU, integer(-1), integer(64), uint8), "cannot allocate"),
        (wire.ALLOCATE, wire.values(CPU, integer(1), integer(3), uint8), "power of two"),
        (wire.ALLOCATE_TENSOR, wire.values(tensor(0, -1), NULL), "TN_INVALID_ARGUMENT"),
        (wire.ALLOCATE_TENSOR, wire.values(overflowing, NULL), "TN_INVALID_ARGUMENT"),
        (wire.ALLOCATE_TENSOR, wire.values(no_lanes, NULL), "TN_INVALID_ARGUMENT"),
        (wire.ALLOCATE_TENSOR, wire.values(tensor(0, 1 << 40), NULL), "limit 256 MiB"),
        (wire.ALLOCATE_TENSOR, wire.values(tensor(0, 1), string(b"global.texture")), "scope"),
    ):
        with pytest.raises(RefusedError, match=cause):
            client.exchange(packet(opcode, body))
        client.check_health()


def test_a_stale_or_invented_handle_names_nothing(server):
    client = Client(server)
    fill = client.ask(wire.FIND_FUNCTION, string(b"tvm.contrib.random.random_fill"))
    stale = client.allocate(16)
    client.free(stale)
    fresh = client.allocate(16)
    for memory in (stale, fill, fresh + 1, 1, 2**64 - 1):
        for use in (
            lambda m: client.upload(m, b"x"),
            lambda m: client.download(m, 1),
            lambda m: client.free(m),
            lambda m: client.call(fill, tensor(m, 1)),
            lambda m: client.ask(wire.COPY, tensor(m, 1), tensor(fresh, 1), NULL),
            lambda m: client.ask(wire.COPY, tensor(fresh, 1), tensor(m, 1), NULL),
        ):
            with pytest.raises(RefusedError, match="names no memory"):
                use(memory)
    client.ask(wire.FREE_HANDLE, handle(fill))
    for function in (fill, fresh, 0):
        with pytest.raises(RefusedError, match="names no function"):
            client.call(function)
    with pytest.raises(RefusedError, match="is on host"):
        client.exchange(wire.download_request(fresh, 1, kind=wire.OPENCL))
    assert client.download(fresh, 16) == bytes(16)


def test_a_copy_or_a_call_out_of_range_touches_nothing(server):
    client = Client(server)
    fill = client.ask(wire.FIND_FUNCTION, string(b"tvm.contrib.random.random_fill"))
    memory, large = client.allocate(100), client.allocate(MIB)
    for size, offset in ((101, 0), (1, 100), (0, 101), (2, 2**64 - 1), (MIB, 0)):
        for use in (
            lambda n, at: client.upload(memory, b"x" * n, at),
            lambda n, at: client.download(memory, n, at),
            lambda n, at: client.call(fill, tensor(memory, n, at)),
            lambda n, at: client.ask(wire.COPY, tensor(large, n), tensor(memory, n, at), NULL),
        ):
            with pytest.raises(RefusedError, match="out of range: the allocation has 100"):
                use(size, offset)
    assert client.download(memory, 100) == bytes(100)
    assert client.download(large, MIB) == bytes(MIB)
    with pytest.raises(RefusedError, match="out of range"):
        client.exchange(wire.upload_head(memory, 1 << 39))


def test_the_number_of_handles_is_bounded(server):
    client = Client(server)
    for _ in range(64):
        client.send(packet(wire.CREATE_STREAM, wire.values(CPU)) * 1024)
        streams = [client.answer() for _ in range(1024)]
    with pytest.raises(RefusedError, match="at most 65536 handles"):
        client.allocate(1)
    client.ask(wire.FREE_STREAM, CPU, handle(streams[0]))
    client.check_health()


def test_the_limit_counts_the_gaps_between_allocations(start_server):
    server = start_server("--limit", "1M")
    client = Client(server)
    uint8 = struct.pack("<iBBHi", 5, 1, 8, 1, 0)
    byte_on_its_own_page = wire.values(CPU, integer(1), integer(4096), uint8)
    opcodes = []
    for _ in range(8):
        client.send(packet(wire.ALLOCATE, byte_on_its_own_page) * 512)
        opcodes += [client.raw_answer()[0] for _ in range(512)]
    assert MIB <= opcodes.count(wire.RETURN) * 4096 <= 9 * MIB
    with pytest.raises(RefusedError, match=r"TN_LIMIT_EXCEEDED.*counting the gaps"):
        client.exchange(packet(wire.ALLOCATE, byte_on_its_own_page))
    client.close()
    watcher = Client(server)
    wait_until(lambda: watcher.attribute(wire.FREE_BYTES) == MIB)
    watcher.allocate(MIB)


def test_the_number_of_clients_is_bounded(start_server):
    server = start_server()
    clients = [Client(server) for _ in range(256)]
    count = server.descriptor_count()
    assert Peer(server).number() == wire.BUSY
    clients.pop().close()
    wait_until(lambda: server.descriptor_count() < count)
    Client(server).check_health()


def test_clients_that_stall_are_dropped_and_an_idle_one_is_kept(server):
    idle, in_head, in_bulk, deaf = (Client(server) for _ in range(4))
    mute, in_greeting = Peer(server), Peer(server)
    in_greeting.send(wire.greeting(b"client:")[:-1])
    in_head.send(packet(wire.SET_DEVICE, wire.values(CPU))[:-1])
    in_bulk.send(wire.upload_head(in_bulk.allocate(MIB), MIB) + b"start")
    deaf.send(wire.download_request(deaf.allocate(64 * MIB), 64 * MIB))
    idle.check_health()
    with pytest.raises(RefusedError, match="stalled inside a packet"):
        in_head.answer()
    assert all(peer.is_closed() for peer in (mute, in_greeting, in_head, in_bulk))
    wait_until(lambda: server.log().count("dropped") == 5)
    assert idle.attribute(wire.FREE_BYTES) == 256 * MIB - 9


def die_in_mid_copy(server, number):
    """In a process of its own, so that the kernel closes the socket."""
    child = os.fork()
    if child == 0:
        try:
            client = Client(server)
            memory = client.allocate(MIB)
            if number % 2:
                client.send(wire.upload_head(memory, MIB) + bytes(number * 500))
            else:
                client.send(wire.download_request(memory, MIB) * 32)
                client.reader.read(number + 1)
            os.kill(os.getpid(), signal.SIGKILL)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == signal.SIGKILL


def test_a_thousand_killed_clients_leave_nothing_behind(server):
    watcher = Client(server)
    descriptors = server.descriptor_count()
    threads = server.status("Threads")
    resident_mib = server.resident_mib()
    for number in range(1000):
        die_in_mid_copy(server, number)
    wait_until(lambda: server.descriptor_count() == descriptors)
    wait_until(lambda: server.status("Threads") <= threads)
    assert server.log().count("dropped") == 1000
    assert watcher.attribute(wire.FREE_BYTES) == 256 * MIB - 9
    print(f"resident: {resident_mib:.2f} MiB before, {server.resident_mib():.2f} MiB after")
    if not server.is_sanitized():
        # The bystander's few bytes may keep one huge page.
        wait_until(lambda: server.resident_mib() < resident_mib + 3)
