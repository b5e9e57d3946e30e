"""Messages to typed events. Knows nothing of the pool's state."""
