"""The runner, the run store, scorers and statistics."""
