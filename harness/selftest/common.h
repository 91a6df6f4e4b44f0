/* What every architecture's loops are made with. Each file lists its loops as calls of
   X(mnemonic, precision, width, feature, role, kind, code), and makes functions and a table of them. */
#ifndef FLOPCAL_SELFTEST_COMMON_H
#define FLOPCAL_SELFTEST_COMMON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "loops.h"

#define LOOP_NAME(mnemonic, precision, width, role) mnemonic##_##precision##_##width##_##role

#define TABLE_ROW(mnemonic, precision, width, feature, role, kind, code) \
    {LOOP_NAME(mnemonic, precision, width, role), #mnemonic, #role, #kind, precision, width, feature},

#define DEFINE_TABLE(LOOPS)                                                 \
    const loop *loop_at(size_t index)                                       \
    {                                                                       \
        static const loop table[] = {LOOPS(TABLE_ROW)};                     \
        return index < sizeof table / sizeof *table ? &table[index] : NULL; \
    }

/* Every operand is 1, so that no loop meets a subnormal, an overflow or an invalid operation. */
static inline uint64_t ones(int precision)
{
    switch (precision) {
    case BFLOAT16:
        return UINT64_C(0x3f803f803f803f80);
    case 16:
        return UINT64_C(0x3c003c003c003c00);
    case 32:
        return UINT64_C(0x3f8000003f800000);
    default:
        return UINT64_C(0x3ff0000000000000);
    }
}

#endif
