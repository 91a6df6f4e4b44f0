#include "tally.h"

#include "kinds.h"

static uint64_t executed(const struct tally *tally, uint32_t kind) {
    const volatile uint64_t *stripes = tally->executed[kind];
    _Static_assert(STRIPES == 4, "the sum is written out");
    return stripes[0] + stripes[1] + stripes[2] + stripes[3];
}

void tally_read(const struct tally *tally, uint64_t *lanes, uint32_t kinds) {
    uint64_t pauses;
    do {
        pauses = tally->pauses;
        if (pauses & 1)
            for (uint32_t kind = 0; kind < kinds; kind++) lanes[kind] = tally->frozen[kind];
        else
            for (uint32_t kind = 0; kind < kinds; kind++)
                lanes[kind] = executed(tally, kind) - tally->hidden[kind];
        atomic_thread_fence(memory_order_acquire);
    } while (pauses != tally->pauses);
}

bool tally_pause(struct tally *tally) {
    if (tally->pauses & 1) return false;
    tally_read(tally, tally->frozen, kinds_count());
    tally->pauses++;
    return true;
}

void tally_resume(struct tally *tally) {
    if (!(tally->pauses & 1)) return;
    for (uint32_t kind = 0, kinds = kinds_count(); kind < kinds; kind++)
        tally->hidden[kind] = executed(tally, kind) - tally->frozen[kind];
    tally->pauses++;
}

void tally_clear(struct tally *tally) {
    tally_resume(tally);
    for (uint32_t kind = 0, kinds = kinds_count(); kind < kinds; kind++)
        tally->hidden[kind] = executed(tally, kind);
}
