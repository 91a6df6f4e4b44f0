#include "cache.h"

#include "arch.h"
#include "images.h"

/* What a block takes on average, with some to spare. */
enum { EXITS_PER_BLOCK = 2, HOT_PER_BLOCK = 88, COLD_PER_BLOCK = 32 };

static _Atomic uint64_t overflows;

uint64_t trace_overflows(void) { return overflows; }

size_t cache_table_bytes(uint32_t capacity) {
    return capacity * (sizeof(struct block) + EXITS_PER_BLOCK * sizeof(struct exit));
}

size_t cache_code_bytes(uint32_t capacity) { return (size_t)capacity * (HOT_PER_BLOCK + COLD_PER_BLOCK); }

void cache_create(struct context *context, uint32_t capacity, uint8_t *memory) {
    struct cache *cache = &context->cache;
    cache->capacity = capacity;
    cache->blocks = (struct block *)memory;
    cache->exits = (struct exit *)(cache->blocks + capacity);
    cache->hot = cache->code = memory + cache_table_bytes(capacity);
    cache->first_cold = cache->code + (size_t)capacity * HOT_PER_BLOCK;
    cache->end = cache->code + cache_code_bytes(capacity);
    arch_emit_gates(context);
    arch_sync_code(cache->code, cache->hot);
    cache->first_block = cache->hot;
    cache_empty(context);
}

void cache_empty(struct context *context) {
    struct cache *cache = &context->cache;
    for (uint32_t index = 1; index < cache->block_count; index++) {
        uint32_t slot = ARCH_LANDING_SLOT(cache->blocks[index].pc);
        cache->landings[slot] = cache->buckets[slot] = 0;
    }
    cache->generation = images_generation;
    cache->hot = cache->first_block;
    cache->cold = cache->first_cold;
    cache->block_count = 1; /* index 0 ends a bucket */
    cache->exit_count = 0;
}

/* Makes room for one more block. Counts live outside the cache, so emptying it loses nothing. */
static bool emptied_for_room(struct context *context) {
    const struct cache *cache = &context->cache;
    if (cache->block_count < cache->capacity &&
        cache->exit_count + BLOCK_EXITS <= cache->capacity * EXITS_PER_BLOCK &&
        cache->hot + 2 * BLOCK_BYTES <= cache->first_cold && cache->cold + BLOCK_BYTES <= cache->end)
        return false;
    overflows++;
    cache_empty(context);
    return true;
}

static struct block *known_block(struct cache *cache, uintptr_t pc) {
    for (uint32_t index = cache->buckets[ARCH_LANDING_SLOT(pc)]; index; index = cache->blocks[index].next)
        if (cache->blocks[index].pc == pc) return &cache->blocks[index];
    return NULL;
}

static void translate(struct context *context, const struct block *block) {
    struct cache *cache = &context->cache;
    uint8_t *hot = cache->hot, *cold = cache->cold;
    arch_translate(context, block->pc, block->redirect != 0);
    arch_sync_code(hot, cache->hot);
    arch_sync_code(cold, cache->cold);
    if (block->redirect) arch_link(cache->code + block->redirect, hot);
}

/* Its code starts exactly at `hot`, so that what was emitted last can fall into it. */
static struct block *new_block(struct context *context, uintptr_t pc) {
    struct cache *cache = &context->cache;
    uint32_t *bucket = &cache->buckets[ARCH_LANDING_SLOT(pc)];
    struct block *block = &cache->blocks[cache->block_count++];
    *block = (struct block){.pc = pc, .code = (uint32_t)(cache->hot - cache->code), .next = *bucket};
    /* A signal handler may jump out at any point, and cache_empty must then find the bucket. */
    atomic_signal_fence(memory_order_release);
    *bucket = (uint32_t)(block - cache->blocks);
    if (!images_trust(pc)) block->redirect = (uint32_t)(arch_emit_jump(context, cache->hot) - cache->code);
    translate(context, block);
    return block;
}

uint8_t *cache_find(struct context *context, uintptr_t pc) {
    emptied_for_room(context);
    struct block *block = known_block(&context->cache, pc);
    return context->cache.code + (block ? block : new_block(context, pc))->code;
}

uint8_t *cache_land(struct context *context, uintptr_t pc) {
    struct cache *cache = &context->cache;
    emptied_for_room(context);
    struct block *block = known_block(cache, pc);
    if (!block || !block->has_landing) {
        uint32_t *slot = &cache->landings[ARCH_LANDING_SLOT(pc)];
        uint8_t *landing = cache->hot;
        arch_emit_landing(context, pc, cache->code + *slot);
        if (block) arch_emit_jump(context, cache->code + block->code);
        arch_sync_code(landing, cache->hot);
        if (!block) block = new_block(context, pc);
        block->has_landing = true;
        *slot = (uint32_t)(landing - cache->code);
    }
    return cache->code + block->code;
}

uint8_t *cache_link(struct context *context, struct exit *exit) {
    struct cache *cache = &context->cache;
    uintptr_t pc = exit->target;
    if (emptied_for_room(context)) return cache_find(context, pc);
    struct block *block = known_block(cache, pc);
    if (!block && arch_drop_jump(context, exit)) return cache->code + new_block(context, pc)->code;
    uint8_t *code = cache->code + (block ? block : new_block(context, pc))->code;
    arch_link(exit->site, code);
    return code;
}

uint8_t *cache_renew(struct context *context, uintptr_t pc) {
    emptied_for_room(context);
    struct block *block = known_block(&context->cache, pc);
    if (block) translate(context, block);
    return cache_find(context, pc);
}
