/* A group on each thread of the process. Threads and processes that start later inherit their parent's. */
#include "internal.h"

#include <errno.h>
#include <stdlib.h>

watched *watch_find(const watch *self, pid_t tid)
{
    for (size_t index = 0; index < self->size; index++)
        if (self->threads[index].tid == tid)
            return &self->threads[index];
    return NULL;
}

static bool watches_every_thread(const watch *self)
{
    thread_list now;
    bool every = list_threads(&now, self->request.all_threads) == 0;
    for (size_t index = 0; every && index < now.size; index++)
        every = watch_find(self, now.tids[index]) != NULL;
    free(now.tids);
    return every;
}

bool watch_has_no_heirs(const watch *self)
{
    return !has_child_processes() && watches_every_thread(self);
}

/* The caller's group opens first, so the request is sound. The kernel still rejects a member if the thread
   exits or gains an heir after the leader has opened. One that has exited before keeps an empty group. */
static int open_thread(watched *thread, const group_request *request)
{
    int error = request->hold ? hold_thread(&thread->held, thread->tid, request) : 0;
    if (!error)
        error = group_open(&thread->events, request, thread->tid);
    if (!error || thread->tid == own_tid())
        return error;
    return error == ESRCH ? 0 : error == EINVAL || error == ENODEV ? THREADS_UNSETTLED : error;
}

static int open_listed(watch *self, const thread_list *list)
{
    self->threads = calloc(list->size, sizeof *self->threads);
    if (!self->threads)
        return ENOMEM;
    self->size = list->size;
    for (size_t index = 0; index < self->size; index++)
        self->threads[index].tid = list->tids[index];
    int error = 0;
    for (size_t index = 0; !error && index < self->size; index++)
        error = open_thread(&self->threads[index], &self->request);
    return error;
}

/* Of a thread that starts while we open, we cannot tell whether it has inherited a group: so start over. */
static int open_settled(watch *self)
{
    thread_list list;
    int error = list_threads(&list, self->request.all_threads);
    if (!error)
        error = open_listed(self, &list);
    free(list.tids);
    return error || watches_every_thread(self) ? error : THREADS_UNSETTLED;
}

int watch_open(watch *self, const group_request *request)
{
    enum { ATTEMPTS = 1000 };
    int error = THREADS_UNSETTLED;
    for (int attempt = 0; attempt < ATTEMPTS && error == THREADS_UNSETTLED; attempt++) {
        *self = (watch){.request = *request};
        error = open_settled(self);
        for (size_t index = 0; !error && index < self->size; index++)
            error = group_switch(&self->threads[index].events, true);
        if (error)
            watch_close(self);
    }
    return error;
}

/* A thread that started while its parent was held gets what it would have inherited. */
static void release_threads(const watch *self)
{
    thread_list now;
    list_threads(&now, self->request.all_threads);
    for (size_t index = 0; index < self->size; index++)
        release_thread(&self->threads[index].held, self->threads[index].tid);
    for (size_t index = 0; index < now.size; index++) {
        bool settled = watch_find(self, now.tids[index]) != NULL;
        for (size_t parent = 0; !settled && parent < self->size; parent++)
            settled = release_thread(&self->threads[parent].held, now.tids[index]);
    }
    free(now.tids);
}

/* Closing alone would leave the groups on the PMU while a new child still has copies of the descriptors. */
void watch_close(watch *self)
{
    for (size_t index = 0; index < self->size; index++)
        group_switch(&self->threads[index].events, false);
    if (self->request.hold)
        release_threads(self);
    watch_forget(self);
}

/* Closes the descriptors and touches no thread: all that a forked child may do with its parent's watch. */
void watch_forget(watch *self)
{
    for (size_t index = 0; index < self->size; index++)
        group_close(&self->threads[index].events);
    free(self->threads);
    self->threads = NULL;
    self->size = 0;
    self->epoch = 0;
}

/* A group's count includes its heirs'. It is the paused thread's own if there were none, or if the group has
   run for no longer than the thread has. */
static bool ran_alone(const watched *thread, const group_reading *now, int64_t paused_at_cpu_ns)
{
    int64_t group_ns = (int64_t)(now->enabled_ns - thread->last.enabled_ns);
    if (thread->heirless)
        return true;
    return paused_at_cpu_ns != NOT_RESUMING && group_ns <= own_cpu_ns() - paused_at_cpu_ns;
}

/* Adds what a group has counted since its last reading, less what its thread did while paused. */
void watch_update(watch *self, watched *thread, int64_t paused_at_cpu_ns)
{
    group_reading now;
    if (self->error || !thread->events.size || (self->error = group_read(&thread->events, &now)))
        return;
    int64_t running_ns = (int64_t)(now.running_ns - thread->last.running_ns);
    self->counted.running_ns += running_ns;
    self->counted.missed_ns += (int64_t)(now.enabled_ns - thread->last.enabled_ns) - running_ns;
    if (!(thread->paused && ran_alone(thread, &now, paused_at_cpu_ns))) {
        uint64_t flops = 0;
        for (int event = 0; event < self->request.size; event++) {
            uint64_t count = now.counts[event] - thread->last.counts[event];
            self->counted.counts[event] += count;
            self->counted.unweighed += self->request.weights[event] ? 0 : count;
            flops += count * self->request.weights[event];
        }
        self->counted.flops += flops;
        thread->unclaimed += flops;
        if (thread->paused || self->paused_heirs)
            self->counted.bookkeeping += flops;
    }
    thread->last = now;
}

void watch_update_all(watch *self)
{
    for (size_t index = 0; index < self->size; index++)
        watch_update(self, &self->threads[index], NOT_RESUMING);
}
