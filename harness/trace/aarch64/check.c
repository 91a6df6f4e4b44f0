#include "check.h"

#include "gates.h"

/* A comparison needs a third register. */
static void emit_give_back_x15(cursor at) { emit_load(at, X15, SP, offsetof(struct spill, extra)); }

const uint8_t *emit_begin_check(struct context *context, uintptr_t key) {
    struct cache *cache = &context->cache;
    const uint8_t *way_out = cache->cold;
    emit_give_back_x15(&cache->cold);
    emit_dispatch(context, &cache->cold, STALE, key);

    emit_borrow(&cache->hot);
    emit_store(&cache->hot, X15, SP, offsetof(struct spill, extra));
    uint8_t *skip = emit_skip_if_zero(&cache->hot, ZERO);
    const uint8_t *stale = emit_jump(&cache->hot, way_out); /* within reach of every comparison */
    end_skip(&cache->hot, skip);
    return stale;
}

/* Compares aligned pairs in rising order, so that shorter code in the same place differs before we read
   past its end. */
void emit_comparison(struct context *context, uintptr_t pc, const uint32_t *words, unsigned count,
                     const uint8_t *stale) {
    cursor at = &context->cache.hot;
    uintptr_t base = pc - pc % sizeof(uint64_t);
    emit_load_address(at, X16, base);
    for (unsigned index = 0; index < count; index++) {
        unsigned offset = (unsigned)(pc - base) + index * WORD_BYTES;
        uint64_t expected = words[index];
        if (offset % sizeof(uint64_t) == 0 && index + 1 < count) {
            expected |= (uint64_t)words[++index] << 32;
            emit_load(at, X17, X16, offset);
        } else {
            emit_load32(at, X17, X16, offset);
        }
        emit_load_constant(at, X15, expected);
        emit_exclusive_or(at, X17, X15);
        emit_branch_unless_zero(at, X17, stale);
    }
}

void emit_end_check(struct context *context) {
    emit_give_back_x15(&context->cache.hot);
    emit_give_back(&context->cache.hot);
}
