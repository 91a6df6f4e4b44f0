/* What /proc says about our threads. */
#ifndef TRACE_PROCFS_H
#define TRACE_PROCFS_H

#include "context.h"

struct process_status {
    int threads;
    uint64_t caught_signals; /* bit n - 1 for signal n */
    bool is_debugged;
};

/* False if it is not mounted, or numbers threads as another pid namespace does. */
bool procfs_is_ours(void);
/* Where /proc cannot tell, `threads` is negative and every signal counts as caught. */
struct process_status procfs_status(void);
bool procfs_each_thread(void (*visit)(int thread));
/* All of them if /proc cannot tell. */
uint64_t procfs_blocked_signals(int thread);
/* False, leaving `sleep` as it was, if the thread is running or /proc cannot tell. */
bool procfs_read_sleep(int thread, struct sleep *sleep);

#endif
