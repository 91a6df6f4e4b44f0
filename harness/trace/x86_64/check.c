#include "check.h"

enum { WORD = sizeof(uint64_t), SMALLEST_PAGE = 4096 };

/* Compares in rising order, so that shorter code in the same place differs before we read past its end. */
static void emit_comparison(cursor at, uintptr_t pc, int32_t size, const uint8_t *stale) {
    const uint8_t *source = (const uint8_t *)pc;
    emit_load_constant(at, RCX, pc);
    for (int32_t offset = 0; offset < size;) {
        if (size >= WORD && (pc + (uintptr_t)offset) % SMALLEST_PAGE <= SMALLEST_PAGE - WORD) {
            if (offset > size - WORD) offset = size - WORD;
            emit_load_constant(at, R11, *(const unaligned_uint64 *)(source + offset));
            emit_compare_memory(at, RCX, offset, R11);
            offset += WORD;
        } else {
            emit_compare_memory_byte(at, RCX, offset, source[offset]);
            offset++;
        }
        emit_jump_if(at, IF_NOT_EQUAL, stale);
    }
}

static void emit_restore_flags(struct context *context, cursor at) {
    emit_flags_from_rax(at);
    emit_load(at, RAX, &context->machine.spills[RAX]);
}

static void emit_restore_registers(struct context *context, cursor at) {
    emit_load(at, RCX, &context->machine.spills[RCX]);
    emit_load(at, R11, &context->machine.spills[R11]);
}

void emit_check(struct context *context, uintptr_t pc, uintptr_t end) {
    struct cache *cache = &context->cache;
    cursor hot = &cache->hot, cold = &cache->cold;
    uint64_t *spills = context->machine.spills;
    /* Negated, since only a sum can be tested without the flags. */
    uintptr_t *checked_in = &cache_add_exit(cache, -cache->epoch)->target;

    uint8_t *stale = *cold;
    emit_restore_flags(context, cold);
    emit_restore_registers(context, cold);
    emit_dispatch(context, cold, STALE, pc);

    emit_store(hot, &spills[RCX], RCX);
    emit_store(hot, &spills[R11], R11);
    emit_load(hot, RCX, checked_in);
    emit_load(hot, R11, &cache->epoch);
    emit_sum(hot, RCX, R11);
    uint8_t *current = emit_skip_if_rcx_zero(hot);
    emit_jump(hot, *cold);
    end_skip(hot, current);

    emit_store(cold, &spills[RAX], RAX);
    emit_flags_to_rax(cold);
    emit_comparison(cold, pc, (int32_t)(end - pc), stale);
    emit_load(cold, R11, &cache->epoch);
    emit_negate(cold, R11);
    emit_store(cold, checked_in, R11);
    emit_restore_flags(context, cold);
    emit_jump(cold, *hot);

    emit_restore_registers(context, hot);
}

void emit_new_epoch(struct context *context) {
    cursor at = &context->cache.hot;
    emit_store(at, &context->machine.spills[R11], R11);
    emit_add_through(at, &context->cache.epoch, 1, R11);
    emit_load(at, R11, &context->machine.spills[R11]);
}
