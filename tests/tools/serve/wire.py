"""A bare client of TVM's RPC protocol, which shares no code with the server and can misbehave."""

import socket
import struct

from serving import PATIENCE_SECONDS

MAGIC, BUSY, WRONG_KEY = 0xFF271, 0xFF272, 0xFF273
SHUTDOWN, INIT, CALL, RETURN, EXCEPTION, DOWNLOAD, UPLOAD, DATA = range(1, 9)
FIND_FUNCTION, FREE_HANDLE, SET_DEVICE, GET_ATTRIBUTE, ALLOCATE, FREE = range(9, 15)
SYNC_STREAM, COPY, ALLOCATE_TENSOR, CREATE_STREAM, FREE_STREAM, SET_STREAM, GET_STREAM = range(
    15, 22
)
HOST, OPENCL = 1, 4
FREE_BYTES = 15
NULL = struct.pack("<i", 0)


class RefusedError(Exception):
    """The server answered with an exception."""


def integer(number):
    return struct.pack("<iq", 1, number)


def handle(number):
    return struct.pack("<iQ", 4, number)


def device(kind, index=0):
    return struct.pack("<iii", 6, kind, index)


def string(text):
    return struct.pack("<iQ", 8, len(text)) + text


def span(memory, size, offset=0, kind=HOST, bits=8):
    """A tensor of unsigned integers, without its tag."""
    return struct.pack("<QiiiBBHqQ", memory, kind, 0, 1, 1, bits, 1, size, offset)


def tensor(*arguments, **options):
    return struct.pack("<i", 7) + span(*arguments, **options)


def values(*encoded):
    return struct.pack("<i", len(encoded)) + b"".join(encoded)


def packet(opcode, body=b"", bulk_bytes=0):
    return struct.pack("<Qi", 4 + len(body) + bulk_bytes, opcode) + body


def upload_head(memory, size, offset=0, kind=HOST):
    return packet(UPLOAD, span(memory, size, offset, kind) + struct.pack("<Q", size), size)


def download_request(memory, size, offset=0, kind=HOST):
    return packet(DOWNLOAD, span(memory, 1, offset, kind) + struct.pack("<Q", size))


def greeting(text):
    return struct.pack("<ii", MAGIC, len(text)) + text


def initialization(version=b"0.8.0", *arguments):
    return packet(INIT, struct.pack("<Q", len(version)) + version + values(*arguments))


def decode(body):
    """The last of an answer's values."""
    value, at = None, 4
    for _ in range(struct.unpack_from("<i", body)[0]):
        (tag,) = struct.unpack_from("<i", body, at)
        value = None if tag == 0 else struct.unpack_from("<q", body, at + 4)[0]
        at += 4 if tag == 0 else 12
        if tag == 8:
            value, at = body[at : at + value].decode(), at + value
    assert at == len(body)
    return value


class Peer:
    """A connection on which nothing has been said."""

    def __init__(self, server):
        self.socket = socket.create_connection(("127.0.0.1", server.port), PATIENCE_SECONDS)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.reader = self.socket.makefile("rb")

    def close(self):
        self.reader.close()
        self.socket.close()

    __del__ = close

    def send(self, data):
        self.socket.sendall(data)

    def number(self):
        return struct.unpack("<i", self.reader.read(4))[0]

    def is_closed(self):
        try:
            return self.reader.read(1) == b""
        except ConnectionResetError:
            return True

    def raw_answer(self):
        length, opcode = struct.unpack("<Qi", self.reader.read(12))
        return opcode, self.reader.read(length - 4)

    def answer(self):
        opcode, body = self.raw_answer()
        if opcode == EXCEPTION:
            raise RefusedError(decode(body))
        return body if opcode == DATA else decode(body)

    def exchange(self, data):
        self.send(data)
        return self.answer()

    def greet(self, key=b""):
        self.send(greeting(b"client:" + key))
        assert self.number() == MAGIC
        assert self.reader.read(self.number()) == b"server:" + key.partition(b" ")[0]


class Client(Peer):
    def __init__(self, server, key=b"", kind=HOST):
        super().__init__(server)
        self.kind = kind
        self.greet(key)
        self.exchange(initialization())

    def ask(self, opcode, *encoded):
        return self.exchange(packet(opcode, values(*encoded)))

    def attribute(self, number):
        return self.ask(GET_ATTRIBUTE, device(self.kind), integer(number))

    def allocate(self, size):
        return self.ask(ALLOCATE_TENSOR, tensor(0, size, kind=self.kind), NULL)

    def free(self, memory):
        self.ask(FREE, device(self.kind), handle(memory))

    def upload(self, memory, data, offset=0):
        self.exchange(upload_head(memory, len(data), offset, self.kind) + data)

    def download(self, memory, size, offset=0):
        return self.exchange(download_request(memory, size, offset, self.kind))

    def call(self, function, *encoded):
        return self.exchange(packet(CALL, struct.pack("<Q", function) + values(*encoded)))

    def check_health(self):
        memory = self.allocate(5)
        self.upload(memory, b"alive")
        assert self.download(memory, 5) == b"alive"
        self.free(memory)
