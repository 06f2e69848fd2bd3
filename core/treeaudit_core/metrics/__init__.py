"""Measures of models. They ask nothing about a model's family, version or file."""
