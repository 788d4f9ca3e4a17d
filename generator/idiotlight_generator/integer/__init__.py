"""The integer plan: the only place that knows word sizes."""
