"""The alarm as values in floats: signals, logs as codes, populations, rules and filters."""
