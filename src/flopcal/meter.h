/* What a measuring back end offers the tap, so that neither has to know the other.
   All three act for the calling thread, need no GIL, and are cheap when no block is open. */
#ifndef FLOPCAL_METER_H
#define FLOPCAL_METER_H

#include <stdint.h>

typedef struct {
    /* A running FLOP total, under the rule of the innermost open block; only differences mean anything.
       Work of threads that never call read (a BLAS pool) goes, once, to the thread that reads next. */
    uint64_t (*read)(void);
    /* Stops counting this thread. Nonzero means that it was being counted, and that resume must follow. */
    int (*pause)(void);
    void (*resume)(void);
} flopcal_meter;

#endif
