"""Starts `engrain mcp` and calls its tools. In a clone, it needs `pip install '.[server]'`."""

import asyncio
import os
import sys

from mcp import Client, StdioServerParameters


async def main() -> None:
    arguments = ["-m", "engrain", "mcp", "--db", ":memory:"]
    async with Client(StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))) as client:
        await client.call_tool("remember", {"text": "We deploy on Tuesdays", "topic": "deploy day"})
        found = await client.call_tool("recall", {"query": "When do we deploy?"})
        print(found.content[0].text)


asyncio.run(main())
