"""The self-test: loops with known answers, by which a counter proves itself and shows its rule."""
