"""Compiles the generated C and runs it on the host, an emulated core or a board."""
