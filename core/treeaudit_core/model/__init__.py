"""A fitted model of any family, as plain arrays and column operations."""
