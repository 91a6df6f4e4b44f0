/* What /proc says about our threads. */
#ifndef TRACE_PROCFS_H
#define TRACE_PROCFS_H

#include "context.h"

/* Negative if /proc cannot tell. */
int procfs_thread_count(void);
bool procfs_each_thread(void (*visit)(int thread));
/* False if the thread is running, or if /proc cannot tell. */
bool procfs_read_sleep(int thread, struct sleep *sleep);

#endif
