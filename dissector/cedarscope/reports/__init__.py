"""Text, JSON and HTML. Knows nothing of bytes."""
