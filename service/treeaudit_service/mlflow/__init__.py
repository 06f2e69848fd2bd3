"""Model registries. Their address and credentials come from the settings alone."""
