"""From a spec to an alarm: its guards, its signals, and then each rule."""
