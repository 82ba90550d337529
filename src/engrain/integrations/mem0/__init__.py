"""mem0's open-source API on an Engrain store: `from engrain.integrations.mem0 import Memory`."""

from engrain.integrations.mem0.arguments import ValidationError
from engrain.integrations.mem0.memory import AsyncMemory, Memory

__all__ = ["AsyncMemory", "Memory", "ValidationError"]
