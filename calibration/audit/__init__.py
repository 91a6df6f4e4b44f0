"""Grades another counting library against measurements, through a small adapter."""
