"""Memory over HTTP. `app`, `proxy` and `mcp` need the `server` extra; `keys` and `discovery` do not."""
