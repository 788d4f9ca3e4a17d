"""The Plan as C text."""
