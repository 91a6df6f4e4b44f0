/* Instructions are 32-bit words, known by the bits under a mask. */
#ifndef TRACE_WORD_H
#define TRACE_WORD_H

#include "base.h"

enum { WORD_BYTES = 4 };

static inline uint32_t word_at(uintptr_t address) { return *(const volatile uint32_t *)address; }

static inline bool matches(uint32_t word, uint32_t mask, uint32_t value) { return (word & mask) == value; }

static inline uint32_t field(uint32_t word, int low, int bits) { return word >> low & ((1u << bits) - 1); }

static inline int64_t signed_field(uint32_t word, int low, int bits) {
    int64_t sign = INT64_C(1) << (bits - 1);
    return (field(word, low, bits) ^ sign) - sign;
}

static inline uint32_t with_field(uint32_t word, int low, int bits, int64_t value) {
    uint32_t mask = ((1u << bits) - 1) << low;
    return (word & ~mask) | ((uint32_t)value << low & mask);
}

#endif
