"""What every layer needs: array types, errors, decoding and threads."""
