"""Learning from logs: fits, tuning, validation, and what the logs say against the model."""
