"""The formulas of the built-in conventions: small functions from an op call to its work."""
