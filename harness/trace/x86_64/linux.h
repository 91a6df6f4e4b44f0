/* What the translator needs to know of Linux, and the fixed code through which copies make system calls. */
#ifndef TRACE_LINUX_H
#define TRACE_LINUX_H

#include "base.h"

enum { RED_ZONE = 128, SYSCALL_BYTES = 2 };

/* Calls rcx. Above its return address lie the program's pc and then the program's red zone. */
__attribute__((visibility("hidden"))) void framed_call(void);
__attribute__((visibility("hidden"))) void syscall_and_return(void);

bool is_readable(uintptr_t address);

#endif
