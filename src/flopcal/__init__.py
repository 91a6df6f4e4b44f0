"""Check analytic FLOP counts against what the CPU retires, and correct them."""
