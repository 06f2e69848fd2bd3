"""From a caller's files and objects to models and tables."""
