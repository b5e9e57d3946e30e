"""Events and state to findings. Knows nothing of presentation."""
