"""Runs the compiled headers on synthetic readings and noise."""
