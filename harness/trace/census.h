/* Keeping a context for every thread of the process. Callers hold the lock of blocks.c, with a block open. */
#ifndef TRACE_CENSUS_H
#define TRACE_CENSUS_H

#include "procfs.h"

/* Finds new threads, retires those that have gone, and records an incident for any that ran natively.
   Fills in `status` on the way, unless that is NULL. */
void census_take(const struct context *self, struct process_status *status);
/* The lanes that all threads, past and present, have counted. */
void census_total(uint64_t *lanes, uint32_t kinds);
/* For the child of a fork, where no other thread survives. */
void census_clear(void);

#endif
