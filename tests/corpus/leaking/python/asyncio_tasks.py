"""Tasks wait for a reply that never comes, each holding its payload.

Verdict: growing
Kept by: pending
"""

import asyncio

pending = set()


async def forward(payload: bytearray) -> int:
    await asyncio.Event().wait()
    return len(payload)


async def serve() -> None:
    for _ in range(300):
        payload = bytearray(50_000)  # ALLOCATES
        pending.add(asyncio.create_task(forward(payload)))
        await asyncio.sleep(0.005)


loop = asyncio.new_event_loop()
loop.run_until_complete(serve())
