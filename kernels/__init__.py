"""Workloads: op kernels to fit on, and model steps to validate on."""
