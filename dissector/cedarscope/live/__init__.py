"""The engine on a live wire: the clocks, the waiting and the privileges that the core knows nothing of."""
