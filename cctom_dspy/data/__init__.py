"""Benchmarks, users' files, splits and the bundled sample."""
