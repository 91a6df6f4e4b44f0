"""Wall-clock time through pyperf, in fresh processes where no counter is active."""
