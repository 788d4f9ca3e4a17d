"""The trial of faults that every build runs through its own C."""
