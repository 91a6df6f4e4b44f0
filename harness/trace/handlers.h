/* The program's own signal handlers. The kernel starts a handler at its native address, so while a block is
   open we stand in for each, and run it from the cache of the interrupted context's deputy. */
#ifndef TRACE_HANDLERS_H
#define TRACE_HANDLERS_H

#include <signal.h>

#include "arch.h"

/* What rt_sigaction takes, which is not libc's structure. */
struct kernel_sigaction {
    void (*handler)(int, siginfo_t *, void *);
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

/* glibc's, for making setuid reach every thread; we share it (adopt.c). */
enum { INVITATION_SIGNAL = 33 };

static inline bool swap_action(int number, const struct kernel_sigaction *action,
                               struct kernel_sigaction *old) {
    return SYSCALL(SYS_rt_sigaction, number, action, old, sizeof(uint64_t)) == 0;
}

/* Bit n - 1 stands for signal n. */
void handlers_wrap(uint64_t caught_signals);
void handlers_unwrap(void);
/* After the program's rt_sigaction: hides our handler from it, and stands in for its new one. */
void handlers_after_sigaction(const struct system_call *call);
/* At an indirect branch of a deputy. NULL while the handler runs; once it has returned or jumped out,
   the code to run next. */
uint8_t *handlers_after_branch(struct context *deputy);

#endif
