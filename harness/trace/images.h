/* Which code can be trusted not to change: the read-only text of ELF objects.

   A copy of such code stays valid until `images_generation` moves. All other code (generated at run time,
   or made writable) is compared with its copy whenever it runs. */
#ifndef TRACE_IMAGES_H
#define TRACE_IMAGES_H

#include "base.h"

extern _Atomic uint64_t images_generation;

bool images_trust(uintptr_t pc);
/* Whether both lie in the same text. */
bool images_same(uintptr_t pc, uintptr_t other);
void images_add(uintptr_t start, size_t size);
/* The range is about to be unmapped or replaced. */
void images_remove(uintptr_t start, size_t size);
/* The range is about to become writable. */
void images_distrust(uintptr_t start, size_t size);
/* Has every copy made afresh. */
void images_invalidate(void);
/* Catches up with what the loader did while we were not looking. Calls libc: not for the dispatcher. */
void images_refresh(void);

#endif
