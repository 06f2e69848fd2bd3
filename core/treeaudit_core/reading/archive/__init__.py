"""From uploaded bytes to the saved state of estimators. Nothing here knows about trees."""
