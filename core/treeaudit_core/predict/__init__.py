"""Rows through a model's steps and trees."""
