"""The HTTP service and the command line. Its interface is those two: every module is private."""
