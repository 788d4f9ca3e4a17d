"""From a spec and its logs to C text: read, solve, plan the integers, render."""
