"""`Client`: `Memory`'s calls, made over REST."""
