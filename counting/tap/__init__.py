"""The tap: sees the calls of unmodified code into NumPy and other compiled libraries."""
