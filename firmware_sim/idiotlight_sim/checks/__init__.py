"""The compiled headers against the float reference."""
