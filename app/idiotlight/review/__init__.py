"""The design-review report, and the pictures that it shares with `--plot`."""
