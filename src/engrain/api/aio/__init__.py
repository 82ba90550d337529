"""The API for asyncio programs."""
