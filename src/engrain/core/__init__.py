"""What every operation works with: the runtime, a scope, keys and events."""
