"""The analytic side: the NumPy tap, op calls, conventions and reports."""
