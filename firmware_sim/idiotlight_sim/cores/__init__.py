"""Emulated cores: the real cross-compilers, and simavr or unicorn."""
