"""Joins counting and measuring: sweeps, fits, profiles, comparisons and figures."""
