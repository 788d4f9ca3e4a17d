"""What each command does, in the generator's and the simulator's terms."""
