"""Wall-clock time through pyperf, and the workloads that find a core's peak and bandwidth."""
