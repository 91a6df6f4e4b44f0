/* Copies one block: the instructions up to the first branch, with code that counts them. */
#include "branches.h"
#include "check.h"
#include "counting.h"
#include "exclusive.h"
#include "gates.h"
#include "images.h"
#include "linux.h"
#include "relocate.h"

/* A block that is too long is cut, after at most SLACK more instructions that must stay together. */
enum { MAX_INSTRUCTIONS = 256, SLACK = 4 };
enum { FIRST_MAPPABLE = 4096 };

/* The same SVE code can run at several vector lengths: in and out of streaming mode, or after a prctl. Each
   length gets a copy, which exits to the next if it does not fit. To the cache these are different blocks,
   told apart by the top byte of the address, which the processor ignores. */
#define NEXT_VARIANT (UINT64_C(1) << 56)

struct plan {
    uintptr_t pc;
    unsigned count, straight; /* all instructions, and those before the one that ends the block */
    enum flow flow;           /* of the last; ONWARD if the block was cut short */
    uint32_t words[MAX_INSTRUCTIONS];
    struct sized_bill bill;
    bool checked;
};

static bool is_full(const struct plan *plan) {
    unsigned slack = plan->count && binds_next(plan->words[plan->count - 1]) ? 0 : SLACK;
    return plan->count + slack >= MAX_INSTRUCTIONS || plan->bill.bill.count + slack >= BILL_ITEMS;
}

static void make_plan(struct plan *plan, uintptr_t pc) {
    plan->pc = pc;
    plan->count = plan->straight = plan->bill.bill.count = plan->bill.vector_bits = 0;
    plan->flow = ONWARD;
    while (plan->flow == ONWARD && !is_full(plan)) {
        uint32_t word = word_at(pc + plan->count * WORD_BYTES);
        if (is_load_exclusive(word)) return;
        plan->words[plan->count++] = word;
        plan->flow = flow_of(word);
        if (plan->flow != ONWARD && plan->flow != BOUNDARY) return;
        plan->straight++;
        bill_instruction(&plan->bill, word);
    }
}

static void emit_conditional(struct context *context, const struct plan *plan, uintptr_t pc, const uint8_t *top) {
    cursor at = &context->cache.hot;
    uint32_t branch = plan->words[plan->straight];
    uintptr_t target = branch_target(branch, pc);
    if (target == plan->pc && branch_reaches(branch, top - *at)) {
        emit_word(at, with_distance(branch, top - *at));
        emit_exit(context, pc + WORD_BYTES);
        return;
    }
    uint8_t *taken = emit_skip(at, branch);
    emit_exit(context, pc + WORD_BYTES);
    end_skip(at, taken);
    emit_exit(context, target);
}

/* From 2.41 on, glibc cancels a thread only if it sleeps at libc's own "svc; ret". That we can use in place. */
static void emit_system_call(struct context *context, uintptr_t next, bool checked) {
    cursor at = &context->cache.hot;
    bool in_place = !checked && images_same(next - WORD_BYTES, next) && is_plain_return(word_at(next));
    emit_borrow(at);
    emit_load_address(at, X17, in_place ? next - WORD_BYTES : (uintptr_t)syscall_and_return);
    emit_store(at, X17, X16, emit_load_page(at, X16, &context->machine.syscall_and_return));
    emit_dispatch(context, at, CALLING, next);
}

static void emit_giving_up(struct context *context, uintptr_t pc) {
    emit_borrow(&context->cache.hot);
    emit_dispatch(context, &context->cache.hot, STUCK, pc);
}

static void emit_ending(struct context *context, const struct plan *plan, const uint8_t *top) {
    cursor at = &context->cache.hot;
    uintptr_t next = plan->pc + plan->count * WORD_BYTES, pc = next - WORD_BYTES;
    switch (plan->flow) {
    case ONWARD:
    case BOUNDARY:
        emit_exit(context, next);
        break;
    case JUMP_IF:
        emit_conditional(context, plan, pc, top);
        break;
    case CALL: /* the program sees its own return addresses, so it can sign them and unwind through them */
        emit_load_address(at, X30, next);
        /* fall through */
    case JUMP:
        emit_exit(context, branch_target(plan->words[plan->straight], pc));
        break;
    case INDIRECT:
        emit_indirect_branch(context, indirect_branch_of(plan->words[plan->straight]), next);
        break;
    case SYSTEM_CALL:
        emit_system_call(context, next, plan->checked);
        break;
    case UNCOPYABLE:
        emit_giving_up(context, pc);
        break;
    }
}

static void translate_plain(struct context *context, uintptr_t key, uintptr_t pc, bool checked) {
    struct plan plan;
    plan.checked = checked;
    make_plan(&plan, pc);
    if (checked) {
        emit_comparison(context, pc, plan.words, plan.count, emit_begin_check(context, key));
        emit_end_check(context);
    }
    const uint8_t *top = context->cache.hot;
    emit_guarded_counting(context, &plan.bill, key + NEXT_VARIANT);
    for (unsigned index = 0; index < plan.straight; index++)
        emit_relocated(&context->cache.hot, plan.words[index], pc + index * WORD_BYTES);
    emit_ending(context, &plan, top);
}

/* Nothing here may make a system call, not even to ask whether `pc` is readable: the kernel would clear the upper
   part of the SVE registers, and end streaming mode. So only a call through a null pointer faults natively;
   any other jump to nowhere faults when we read it. */
void arch_translate(struct context *context, uintptr_t key, bool checked) {
    uintptr_t pc = key % NEXT_VARIANT;
    if (pc == (uintptr_t)context_here) {
        emit_load_address(&context->cache.hot, X0, (uintptr_t)context);
        emit_return(context);
    } else if (pc < FIRST_MAPPABLE) {
        emit_giving_up(context, pc);
    } else if (is_load_exclusive(word_at(pc))) {
        translate_exclusive(context, key, pc, checked);
    } else {
        translate_plain(context, key, pc, checked);
    }
}
