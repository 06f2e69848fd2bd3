"""Durable jobs. The SQL store alone knows what is to be done; a queue only says to look."""
