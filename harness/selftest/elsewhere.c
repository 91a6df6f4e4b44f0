/* Architectures for which no loops are written. No counter can prove itself there. */
#include "common.h"

#if !defined(__x86_64__) && !defined(__aarch64__)

const loop *loop_at(size_t index)
{
    (void)index;
    return NULL;
}

bool cpu_has(int feature)
{
    (void)feature;
    return false;
}

int scalable_bits(void)
{
    return 0;
}

#endif
