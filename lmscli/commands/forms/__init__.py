"""The ways to state a problem: options into what a solver takes. Loaded only when a problem is solved."""
