"""The measuring side: hardware counters, the trace counter, machine facts and timing."""
