#include "counting.h"

#include "branches.h"
#include "classify.h"
#include "cpu.h"

void bill_instruction(struct sized_bill *bill, uint32_t word) {
    struct work work;
    if (!bill->vector_bits && is_scalable_work(word)) bill->vector_bits = cpu_vector_bits();
    if (classify(word, bill->vector_bits, &work)) bill_add(&bill->bill, work, (const uint8_t *)&word, sizeof word);
}

static void emit_additions(struct context *context, const struct bill *bill) {
    cursor at = &context->cache.hot;
    unsigned stripe = context->machine.next_stripe++ % STRIPES;
    for (unsigned item = 0; item < bill->count; item++) {
        unsigned offset = emit_load_page(at, X16, &context->tally.executed[bill->items[item].kind][stripe]);
        emit_load(at, X17, X16, offset);
        emit_offset(at, X17, X17, (int32_t)bill->items[item].lanes);
        emit_store(at, X17, X16, offset);
    }
}

void emit_counting(struct context *context, const struct bill *bill) {
    if (!bill->count) return;
    emit_borrow(&context->cache.hot);
    emit_additions(context, bill);
    emit_give_back(&context->cache.hot);
}

void emit_guarded_counting(struct context *context, const struct sized_bill *bill, uintptr_t otherwise) {
    cursor at = &context->cache.hot;
    if (!bill->vector_bits) {
        emit_counting(context, &bill->bill);
        return;
    }
    emit_borrow(at);
    emit_get_vector_bytes(at, X16);
    emit_offset(at, X16, X16, -(int32_t)(bill->vector_bits / 8));
    uint8_t *as_assumed = emit_skip_if_zero(at, X16);
    emit_give_back(at);
    emit_exit(context, otherwise);
    end_skip(at, as_assumed);
    emit_additions(context, &bill->bill);
    emit_give_back(at);
}
