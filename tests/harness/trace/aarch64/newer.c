#include <signal.h>
#include <stddef.h>
#include <ucontext.h>

static void skip(int number, siginfo_t *info, void *frame) {
    (void)number, (void)info;
    ((ucontext_t *)frame)->uc_mcontext.pc += 4;
}

/* SME2's fmla on a pair of vectors. Outside streaming mode it raises SIGILL on every CPU, which is passed over. */
void try_newer_arithmetic(void) {
    struct sigaction skipping = {.sa_sigaction = skip, .sa_flags = SA_SIGINFO}, before;
    sigaction(SIGILL, &skipping, &before);
    __asm__ volatile(".inst 0xC1A01800");
    sigaction(SIGILL, &before, NULL);
}
