"""The HTTP routes. Each checks its request and hands the work on."""
