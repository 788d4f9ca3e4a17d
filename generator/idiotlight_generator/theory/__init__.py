"""Decision theory on Gaussian populations, in floats. Knows nothing of codes or of C."""
