"""Released results that were wrong, and which the record therefore no longer holds us to.

Each entry is a pattern for the call's name, a pattern for the place in its report, and the reason.
The right answer has a test of its own, with a value that does not come from our output.
"""

CORRECTIONS: list[tuple[str, str, str]] = []
