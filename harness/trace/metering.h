/* The running total that the tap reads around each NumPy call (meter.h). */
#ifndef TRACE_METERING_H
#define TRACE_METERING_H

#include "context.h"

/* Sets each thread's rule from the open blocks, innermost first. */
void metering_follow(const trace_block *blocks);
/* Forgets which threads have read. */
void metering_reset(void);
/* The context's tally has been cleared. */
void metering_forget(struct context *context);

#endif
