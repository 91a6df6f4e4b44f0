/* What the shim's C files share. */
#ifndef FLOPCAL_PERF_INTERNAL_H
#define FLOPCAL_PERF_INTERNAL_H

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <sched.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "shim.h"

/* group.c: the events of one thread, and of its heirs: the threads and processes that it starts. */

typedef struct {
    int size;
    int descriptors[MAX_EVENTS];
} group;

typedef struct {
    uint64_t size, enabled_ns, running_ns;
    uint64_t counts[MAX_EVENTS];
} group_reading; /* laid out as the kernel writes it */

int group_open(group *self, const group_request *request, pid_t tid);
int group_switch(const group *self, bool on);
int group_read(const group *self, group_reading *reading);
void group_close(group *self);

/* threads.c */

typedef struct {
    size_t size;
    pid_t *tids; /* the caller's first; to be freed */
} thread_list;

typedef struct {
    bool moved;
    cpu_set_t before, during;
} affinity;

pid_t own_tid(void);
int64_t own_cpu_ns(void);
bool has_child_processes(void);
int list_threads(thread_list *list, bool all_threads);
int hold_thread(affinity *self, pid_t tid, const group_request *request);
bool release_thread(const affinity *self, pid_t tid);

/* watch.c: a group on each thread, and what they have counted. The callers hold the lock. */

typedef struct {
    pid_t tid;
    group events;
    affinity held;
    group_reading last;
    uint64_t unclaimed; /* FLOPs that the meter has yet to give to a thread */
    bool reads_meter;
    bool paused;
    bool heirless; /* known to have had no heir when it was paused */
} watched;

typedef struct {
    group_request request;
    uint64_t epoch; /* unlike that of any earlier watch, and 0 once it is closed */
    size_t size;
    watched *threads; /* the first is the one that opened the watch */
    tally counted;
    int error; /* the first failed read, after which no figure is whole */
    bool joined_by_peer; /* a block began on a thread that is neither the opener nor an heir */
    int paused_heirs;
    bool heir_reads_meter;
    pid_t last_reader;
} watch;

int watch_open(watch *self, const group_request *request);
void watch_close(watch *self);
void watch_forget(watch *self);
watched *watch_find(const watch *self, pid_t tid);
bool watch_has_no_heirs(const watch *self);
void watch_update(watch *self, watched *thread, int64_t paused_at_cpu_ns);
void watch_update_all(watch *self);

#define NOT_RESUMING (-1)

/* blocks.c */

watch *acquire_open_watch(void); /* NULL, and no lock to release, if no block is open */
void release_watch(void);

/* meter.c */

bool meter_is_paused(const watch *current);

#endif
