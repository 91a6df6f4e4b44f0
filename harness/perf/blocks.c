/* The one watch of the process: the blocks that share it, and the meter that reads it. */
#include "internal.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "meter.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static __thread bool locked_here;
static atomic_int open_blocks;
static watch current;
static uint64_t epoch; /* counts the watches, so that a block or a pause knows when its own has gone */

static bool heir_reads_meter;
static pid_t last_reader;
static __thread uint64_t claimed;
static __thread uint64_t paused_in_epoch;
static __thread int64_t paused_at_cpu_ns;

/* False on a thread that is in here already, as when a replaced system call runs Python code. */
static bool acquire(void)
{
    if (locked_here)
        return false;
    pthread_mutex_lock(&lock);
    return locked_here = true;
}

static void release(void)
{
    locked_here = false;
    pthread_mutex_unlock(&lock);
}

static bool acquire_open_watch(void)
{
    if (!open_blocks || !acquire())
        return false;
    if (!open_blocks)
        release();
    return locked_here;
}

static __thread bool locked_for_fork;

static void before_fork(void)
{
    locked_for_fork = acquire();
}

static void after_fork(void)
{
    if (locked_for_fork)
        release();
}

/* The child goes on counting for its parent, through the groups that it has inherited. */
static void after_fork_in_child(void)
{
    if (open_blocks)
        watch_forget(&current);
    open_blocks = 0;
    epoch++;
    after_fork();
}

__attribute__((constructor)) static void watch_for_forks(void)
{
    pthread_atfork(before_fork, after_fork, after_fork_in_child);
}

bool any_block_open(void)
{
    return open_blocks > 0;
}

static bool is_current(const group_request *request)
{
    return memcmp(request, &current.request, sizeof *request) == 0;
}

bool is_open(const group_request *request)
{
    if (!acquire_open_watch())
        return false;
    bool same = is_current(request);
    release();
    return same;
}

static int join(const group_request *request)
{
    if (open_blocks) {
        if (!is_current(request))
            return OTHER_EVENTS_OPEN;
    } else {
        int error = watch_open(&current, request);
        if (error)
            return error;
        epoch++;
        heir_reads_meter = false;
        last_reader = 0;
    }
    open_blocks++;
    return 0;
}

static void leave(void)
{
    if (--open_blocks == 0) {
        watch_close(&current);
        epoch++;
    }
}

int block_start(block *self, const group_request *request)
{
    if (!acquire())
        return EDEADLK;
    int error = join(request);
    if (!error) {
        watch_update_all(&current);
        *self = (block){.outermost = open_blocks == 1, .counted = current.counted};
        bool never_ran = self->outermost && self->counted.missed_ns > 0 && self->counted.running_ns == 0;
        error = current.error ? current.error : never_ran ? NOT_SCHEDULED : 0;
        if (error)
            leave();
        else
            self->epoch = epoch;
    }
    release();
    return error;
}

static void subtract_from(const tally *end, tally *start)
{
    for (int event = 0; event < MAX_EVENTS; event++)
        start->counts[event] = end->counts[event] - start->counts[event];
    start->flops = end->flops - start->flops;
    start->unweighed = end->unweighed - start->unweighed;
    start->running_ns = end->running_ns - start->running_ns;
    start->missed_ns = end->missed_ns - start->missed_ns;
    start->bookkeeping = end->bookkeeping - start->bookkeeping;
    start->misplaced = end->misplaced - start->misplaced;
}

/* The calling thread ran, so some time must have passed. Other threads may have slept throughout. */
static bool ran_throughout(const tally *counted)
{
    return counted->missed_ns <= 0 && counted->running_ns > 0;
}

int block_stop(block *self)
{
    if (!self->epoch)
        return 0;
    if (!acquire())
        return EDEADLK;
    int error = BEGAN_IN_PARENT;
    if (self->epoch == epoch) {
        watch_update_all(&current);
        subtract_from(&current.counted, &self->counted);
        error = current.error ? current.error : ran_throughout(&self->counted) ? 0 : NOT_SCHEDULED;
        leave();
    } else {
        self->counted = (tally){.flops = 0};
    }
    self->flawed = self->counted.unweighed || self->counted.bookkeeping || self->counted.misplaced;
    self->epoch = 0;
    release();
    return error;
}

/* An heir has no group of its own, and we cannot tell whose it shares. Once one reads the meter, all work goes
   to the next reader, which is right for as long as the same thread keeps reading. */
static uint64_t meter_read(void)
{
    if (!acquire_open_watch())
        return claimed;
    pid_t tid = own_tid();
    watched *own = watch_find(&current, tid);
    if (own)
        own->reads_meter = true;
    else
        heir_reads_meter = true;
    uint64_t flops = 0;
    for (watched *thread = current.threads; thread < current.threads + current.size; thread++) {
        if (thread == own || !thread->reads_meter || heir_reads_meter) {
            watch_update(&current, thread, NOT_RESUMING);
            flops += thread->unclaimed;
            thread->unclaimed = 0;
        }
    }
    if (heir_reads_meter && last_reader && last_reader != tid)
        current.counted.misplaced += flops;
    last_reader = tid;
    release();
    return claimed += flops;
}

/* Disabling a group would stop its heirs too. So it runs on, and watch_update leaves the pause out. */
static int meter_pause(void)
{
    if (!acquire_open_watch())
        return 0;
    bool counting = paused_in_epoch != epoch;
    if (counting) {
        paused_in_epoch = epoch;
        watched *own = watch_find(&current, own_tid());
        if (own) {
            own->heirless = watch_has_no_heirs(&current);
            paused_at_cpu_ns = own_cpu_ns();
            watch_update(&current, own, NOT_RESUMING);
            own->paused = true;
        } else {
            watch_update_all(&current);
            current.paused_heirs++;
        }
    }
    release();
    return counting;
}

static void meter_resume(void)
{
    if (!acquire_open_watch())
        return;
    if (paused_in_epoch == epoch) {
        paused_in_epoch = 0;
        watched *own = watch_find(&current, own_tid());
        if (own) {
            watch_update(&current, own, paused_at_cpu_ns);
            own->paused = false;
        } else {
            watch_update_all(&current);
            current.paused_heirs--;
        }
    }
    release();
}

uintptr_t meter_address(void)
{
    static const flopcal_meter meter = {meter_read, meter_pause, meter_resume};
    return (uintptr_t)&meter;
}
