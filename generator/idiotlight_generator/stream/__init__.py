"""Alarms over time: filters, their run lengths, and the search for the fastest."""
