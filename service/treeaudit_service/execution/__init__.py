"""Running an analysis: what is asked for, and the processes that do it. No HTTP here."""
