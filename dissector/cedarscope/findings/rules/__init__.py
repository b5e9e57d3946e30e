"""One file for each finding. `findings.catalogue` finds them by looking, so a new one needs no word elsewhere."""
