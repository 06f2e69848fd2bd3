"""One package for each analysis.

A package's ``__init__`` declares its inputs, options and report, and imports nothing heavy, so that
a front end can describe every analysis without loading NumPy. Its ``report`` module does the work.
"""
