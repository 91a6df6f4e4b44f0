/* The code that counts a block's work. */
#ifndef TRACE_COUNTING_H
#define TRACE_COUNTING_H

#include "arch.h"
#include "kinds.h"

/* A bill, and the length of the SVE vectors that it assumes, which is 0 if it has no such work. */
struct sized_bill {
    struct bill bill;
    unsigned vector_bits;
};

/* Adds the work of one instruction, which is at most one item. */
void bill_instruction(struct sized_bill *bill, uint32_t word);
void emit_counting(struct context *context, const struct bill *bill);
/* Exits to `otherwise`, with nothing counted, if the vectors have another length than the bill assumes. */
void emit_guarded_counting(struct context *context, const struct sized_bill *bill, uintptr_t otherwise);

#endif
