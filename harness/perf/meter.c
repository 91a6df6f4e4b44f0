/* The table of meter.h, through which the tap reads the open watch and keeps its own work out of it. */
#include "internal.h"

#include "meter.h"

static __thread uint64_t claimed;
static __thread uint64_t paused_in_epoch;
static __thread int64_t paused_at_cpu_ns;

bool meter_is_paused(const watch *current)
{
    return paused_in_epoch == current->epoch;
}

/* An heir has no group of its own, and we cannot tell whose it shares. Once one reads the meter, all work
   goes to the next reader, which is right for as long as the same thread keeps reading. */
static uint64_t meter_read(void)
{
    watch *current = acquire_open_watch();
    if (!current)
        return claimed;
    pid_t tid = own_tid();
    watched *own = watch_find(current, tid);
    if (own)
        own->reads_meter = true;
    else
        current->heir_reads_meter = true;
    uint64_t flops = 0;
    for (watched *thread = current->threads; thread < current->threads + current->size; thread++) {
        if (thread == own || !thread->reads_meter || current->heir_reads_meter) {
            watch_update(current, thread, NOT_RESUMING);
            flops += thread->unclaimed;
            thread->unclaimed = 0;
        }
    }
    if (current->heir_reads_meter && current->last_reader && current->last_reader != tid)
        current->counted.misplaced += flops;
    current->last_reader = tid;
    release_watch();
    return claimed += flops;
}

static void begin_pause(watch *current)
{
    paused_in_epoch = current->epoch;
    watched *own = watch_find(current, own_tid());
    if (own) {
        own->heirless = watch_has_no_heirs(current);
        paused_at_cpu_ns = own_cpu_ns();
        watch_update(current, own, NOT_RESUMING);
        own->paused = true;
    } else {
        watch_update_all(current);
        current->paused_heirs++;
    }
}

static void end_pause(watch *current)
{
    paused_in_epoch = 0;
    watched *own = watch_find(current, own_tid());
    if (own) {
        watch_update(current, own, paused_at_cpu_ns);
        own->paused = false;
    } else {
        watch_update_all(current);
        current->paused_heirs--;
    }
}

/* Disabling a group would stop its heirs too. So it runs on, and watch_update leaves the pause out. */
static int meter_pause(void)
{
    watch *current = acquire_open_watch();
    if (!current)
        return 0;
    bool was_counting = !meter_is_paused(current);
    if (was_counting)
        begin_pause(current);
    release_watch();
    return was_counting;
}

static void meter_resume(void)
{
    watch *current = acquire_open_watch();
    if (!current)
        return;
    if (meter_is_paused(current))
        end_pause(current);
    release_watch();
}

uintptr_t meter_address(void)
{
    static const flopcal_meter meter = {meter_read, meter_pause, meter_resume};
    return (uintptr_t)&meter;
}
