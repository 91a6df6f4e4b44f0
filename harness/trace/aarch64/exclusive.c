/* Any load or store between the pair may make the store-exclusive fail, on some processors every time, and the
   program would retry for ever. So every path from the load to a store is copied as one block, in the shape
   of a tree, which is checked before it starts and counted as it is left. */
#include "exclusive.h"

#include "branches.h"
#include "check.h"
#include "classify.h"
#include "counting.h"
#include "relocate.h"

/* The architecture promises progress only to loops of 32 instructions. A tree has an exit more than steps. */
enum { MAX_STEPS = BLOCK_EXITS - 1, NONE = 0 };

struct step {
    uintptr_t pc;
    uint32_t word;
    uint8_t onward, taken; /* the steps that follow, or NONE */
    uint8_t works;         /* on the path up to and including this step */
    bool leads_to_store;
};

struct tree {
    unsigned count;
    struct step steps[MAX_STEPS];
};

static uint8_t add_step(struct tree *tree, const struct step *parent, uintptr_t pc) {
    if (tree->count == MAX_STEPS) return NONE;
    uint32_t word = word_at(pc);
    enum flow flow = flow_of(word);
    bool can_fork = flow == JUMP_IF && branch_reaches(word, BLOCK_BYTES - WORD_BYTES);
    if (flow != ONWARD && flow != JUMP && !can_fork) return NONE;
    if (is_load_exclusive(word) || is_scalable_work(word) || parent->works == BILL_ITEMS) return NONE;
    struct work work;
    tree->steps[tree->count] = (struct step){.pc = pc, .word = word, .works = parent->works + classify(word, 0, &work)};
    return (uint8_t)tree->count++;
}

/* Breadth first, so that a path which leaves the loop does not use up the steps. */
static void grow(struct tree *tree) {
    for (unsigned index = 0; index < tree->count; index++) {
        struct step *step = &tree->steps[index];
        enum flow flow = flow_of(step->word);
        if (is_store_exclusive(step->word)) continue;
        if (flow != JUMP) step->onward = add_step(tree, step, step->pc + WORD_BYTES);
        if (flow != ONWARD) step->taken = add_step(tree, step, branch_target(step->word, step->pc));
    }
}

static void prune(struct tree *tree) {
    for (unsigned index = tree->count; index--;) {
        struct step *step = &tree->steps[index];
        if (!tree->steps[step->onward].leads_to_store) step->onward = NONE;
        if (!tree->steps[step->taken].leads_to_store) step->taken = NONE;
        step->leads_to_store = step->onward || step->taken || is_store_exclusive(step->word);
    }
}

static void emit_check(struct context *context, const struct tree *tree, uintptr_t key) {
    const uint8_t *stale = emit_begin_check(context, key);
    for (const struct step *step = tree->steps; step < tree->steps + tree->count; step++)
        if (step == tree->steps || step->leads_to_store) emit_comparison(context, step->pc, &step->word, 1, stale);
    emit_end_check(context);
}

static void emit_step(struct context *context, const struct tree *tree, const struct step *step,
                      struct sized_bill bill);

static void emit_successor(struct context *context, const struct tree *tree, uint8_t index, uintptr_t pc,
                           const struct sized_bill *bill) {
    if (index != NONE) {
        emit_step(context, tree, &tree->steps[index], *bill);
        return;
    }
    emit_counting(context, &bill->bill);
    emit_exit(context, pc);
}

static void emit_step(struct context *context, const struct tree *tree, const struct step *step,
                      struct sized_bill bill) {
    cursor at = &context->cache.hot;
    enum flow flow = flow_of(step->word);
    uint8_t *taken = flow == JUMP_IF ? emit_skip(at, step->word) : NULL;
    if (flow == ONWARD) {
        bill_instruction(&bill, step->word);
        emit_relocated(at, step->word, step->pc);
    }
    if (flow != JUMP) emit_successor(context, tree, step->onward, step->pc + WORD_BYTES, &bill);
    if (taken) end_skip(at, taken);
    if (flow != ONWARD) emit_successor(context, tree, step->taken, branch_target(step->word, step->pc), &bill);
}

void translate_exclusive(struct context *context, uintptr_t key, uintptr_t pc, bool checked) {
    struct tree tree = {.count = 1, .steps = {{.pc = pc, .word = word_at(pc)}}};
    grow(&tree);
    prune(&tree);
    if (checked) emit_check(context, &tree, key);
    emit_step(context, &tree, tree.steps, (struct sized_bill){0});
}
