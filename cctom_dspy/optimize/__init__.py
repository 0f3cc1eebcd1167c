"""Compile, ablate and sweep."""
