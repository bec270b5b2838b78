"""An echo server on the loopback answers many short connections.

Verdict: not growing
"""

import asyncio


async def echo(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    writer.write(await reader.readexactly(50_000))
    await writer.drain()
    writer.close()


async def main() -> None:
    async with await asyncio.start_server(echo, "127.0.0.1", 0) as server:
        for _ in range(400):
            reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
            writer.write(bytes(50_000))
            await reader.read()
            writer.close()
            await asyncio.sleep(0.003)


asyncio.run(main())
