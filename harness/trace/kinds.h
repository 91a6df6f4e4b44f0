/* Kinds of floating-point instruction. Each gets a dense index, for the whole process, when first met. */
#ifndef TRACE_KINDS_H
#define TRACE_KINDS_H

#include "base.h"

/* In the order of CLASSES in rule.py. */
enum operation {
    OP_ADD, OP_MUL, OP_DIV, OP_SQRT, OP_FMA, OP_MINMAX, OP_COMPARE, OP_CONVERT, OP_ROUND,
    OP_ESTIMATE, OP_OTHER,
    OP_UNCLASSED /* does floating-point work that we cannot put a number on */
};
enum precision { FLOAT16, BFLOAT16, FLOAT32, FLOAT64, FLOAT80 };
enum { WIDTH_SCALAR = 0, WIDTH_X87 = 1 }; /* any other width is the vector's bits */

/* What one instruction adds to one kind. An unclassed one has 1 lane, and in `width` any number
   under 2^22 that tells it from other opcodes. */
struct work {
    enum operation operation;
    enum precision precision;
    uint32_t width;
    bool masked;
    uint32_t lanes;
};

/* The work of a run of instructions, summed by kind. */
enum { BILL_ITEMS = 16 };
struct bill {
    unsigned count;
    struct {
        uint32_t kind, lanes;
    } items[BILL_ITEMS];
};

/* The caller ends its block before the bill can overflow. */
void bill_add(struct bill *bill, struct work work, const uint8_t *instruction, size_t length);

uint32_t kinds_count(void);
uint64_t kinds_flops(const uint64_t *lanes, uint32_t count, const trace_rule *rule);
bool kinds_any_unclassed(const uint64_t *lanes, uint32_t count);

#endif
