"""The float twin of the generated C. It reads the Design and never the integer plan."""
