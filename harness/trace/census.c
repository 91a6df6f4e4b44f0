#include "census.h"

#include "kinds.h"
#include "metering.h"
#include "procfs.h"

static uint64_t retired[TRACE_KINDS];

static void add_lanes(uint64_t *total, const struct context *context, uint32_t kinds) {
    uint64_t lanes[TRACE_KINDS];
    tally_read(&context->tally, lanes, kinds);
    for (uint32_t kind = 0; kind < kinds; kind++) total[kind] += lanes[kind];
}

void census_total(uint64_t *lanes, uint32_t kinds) {
    for (uint32_t kind = 0; kind < kinds; kind++) lanes[kind] = retired[kind];
    FOR_EACH_CONTEXT(context)
        if (!context->is_retired) add_lanes(lanes, context, kinds);
}

static void retire(struct context *context) {
    add_lanes(retired, context, kinds_count());
    tally_clear(&context->tally);
    metering_forget(context);
    context->is_retired = true;
    context->state = FREE;
}

void census_clear(void) {
    FOR_EACH_CONTEXT(context) {
        context->midwife = NULL;
        context->cache.generation = UINT64_MAX; /* its thread may have been halfway through a change */
        retire(context);
    }
}

/* Being born and leaving take a few instructions, but the thread has to be given the processor. */
static int settled_state(const struct context *context) {
    int state;
    while ((state = context->state) == CLAIMED || state == LEAVING) SYSCALL(SYS_sched_yield);
    return state;
}

/* Returns whether the context's thread still exists. */
static bool review(struct context *context) {
    int state = settled_state(context);
    if (state == FREE) return false;
    if (state == EXITED) {
        if (!context_is_vacated(context)) return true;
        if (context_try_claim(context)) retire(context);
        return false;
    }
    if (state == INSIDE) {
        if (thread_exists(context->thread)) return true;
        if (context->state != INSIDE || thread_exists(context->thread)) return false;
        incidents[TRACE_LOST]++; /* it ended, and not from its cache */
    } else {
        int64_t cpu_ns = thread_cpu_ns(context->thread);
        if (cpu_ns != context->cpu_ns) incidents[TRACE_UNSEEN]++;
        context->cpu_ns = cpu_ns;
        if (thread_exists(context->thread)) return true;
        if (context->state != NATIVE) return false;
    }
    retire(context);
    return false;
}

static void enrol(int thread) {
    if (context_of(thread)) return;
    FOR_EACH_CONTEXT(context) settled_state(context); /* it may be in the middle of being born */
    if (context_of(thread) || !thread_exists(thread)) return;
    int error;
    struct context *context = context_claim(&error);
    incidents[TRACE_UNSEEN]++;
    if (!context) return;
    context->thread = thread;
    context->cpu_ns = thread_cpu_ns(thread);
    context->state = NATIVE;
}

void census_take(const struct context *self) {
    /* Listing threads is slow, and needless if there are as many as we know of. */
    uint64_t births_before = births;
    int threads = procfs_thread_count(), known = 1;
    FOR_EACH_CONTEXT(context)
        if (context != self) known += review(context);
    if (threads == known && births == births_before) return;
    if (!procfs_each_thread(enrol)) incidents[TRACE_UNSEEN]++;
}
