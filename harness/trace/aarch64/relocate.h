/* Copying an instruction that is not a branch. */
#ifndef TRACE_RELOCATE_H
#define TRACE_RELOCATE_H

#include "emit.h"

/* Emits code that does what `word` would do at `pc`. */
void emit_relocated(cursor at, uint32_t word, uintptr_t pc);

#endif
