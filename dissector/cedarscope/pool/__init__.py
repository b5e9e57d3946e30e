"""Events to state: the ad table, transfers and jobs. Knows nothing of right and wrong."""
