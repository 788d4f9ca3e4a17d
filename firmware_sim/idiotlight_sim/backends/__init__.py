"""Where headers run: this machine, an emulated core, or a board on a serial line."""
