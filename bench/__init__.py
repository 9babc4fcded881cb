"""Benchmarks of twinwalk against other libraries (peers). Run them with ./dev bench."""
