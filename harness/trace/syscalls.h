/* System calls made from a cache: those that start or end threads, or change code, concern us. */
#ifndef TRACE_SYSCALLS_H
#define TRACE_SYSCALLS_H

#include "context.h"

/* Returns the gate through which to make the call. */
uint8_t *syscalls_before(struct context *context);
void syscalls_after(struct context *context);

#endif
