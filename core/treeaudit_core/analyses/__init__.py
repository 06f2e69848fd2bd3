"""One module for each report. Each reads its inputs, calls the metrics and words the notes."""
