"""Records to state: daemons, machines, jobs and ads, and what was in sight. Knows nothing of right and wrong."""
