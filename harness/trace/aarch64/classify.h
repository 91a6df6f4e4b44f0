/* The floating-point work of one instruction. */
#ifndef TRACE_CLASSIFY_H
#define TRACE_CLASSIFY_H

#include "kinds.h"

/* Whether it is SVE or SME work, whose size depends on the vector length. */
bool is_scalable_work(uint32_t word);
/* False if it does none. `scalable_bits` is the vector length, and matters only to scalable work. */
bool classify(uint32_t word, unsigned scalable_bits, struct work *work);

#endif
