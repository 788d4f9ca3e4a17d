"""Alarms over time: filters, their run lengths, and the search for the fastest."""

UNMEASURABLE = 1e17
"""Samples between false alarms beyond which neither the chains nor splitting can be trusted."""
