"""From a spec with [[rule]] to a rule set: its guards, its signals, and then each rule."""
