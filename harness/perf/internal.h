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

/* group.c: the events of one thread, and of the threads and processes that it goes on to start (its heirs). */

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
    size_t size;
    watched *threads;
    tally counted;
    int error; /* the first failed read, after which no figure is whole */
    int paused_heirs;
} watch;

int watch_open(watch *self, const group_request *request);
void watch_close(watch *self);
void watch_forget(watch *self);
watched *watch_find(const watch *self, pid_t tid);
bool watch_has_no_heirs(const watch *self);
void watch_update(watch *self, watched *thread, int64_t paused_at_cpu_ns);
void watch_update_all(watch *self);

#define NOT_RESUMING (-1)

#endif
