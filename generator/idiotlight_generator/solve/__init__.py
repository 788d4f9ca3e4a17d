"""Every choice and every statistic: from a problem to a design, and to its figures."""
