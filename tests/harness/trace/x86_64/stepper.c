/* A second counter that shares nothing with the first: the trap flag stops after every instruction. */
#include <signal.h>
#include <stdint.h>
#include <ucontext.h>

enum { TRAP_FLAG = 0x100, CAPACITY = 1 << 20 };

uint64_t addresses[CAPACITY];
int steps;
static volatile int stepping;

static void on_trap(int number, siginfo_t *info, void *frame) {
    (void)number, (void)info;
    greg_t *registers = ((ucontext_t *)frame)->uc_mcontext.gregs;
    if (stepping && steps < CAPACITY) addresses[steps++] = registers[REG_RIP];
    registers[REG_EFL] = stepping ? registers[REG_EFL] | TRAP_FLAG : registers[REG_EFL] & ~TRAP_FLAG;
}

static struct sigaction previous;

void start_stepping(void) {
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO}, &previous);
    steps = 0;
    stepping = 1;
    raise(SIGTRAP);
}

void stop_stepping(void) {
    stepping = 0;
    sigaction(SIGTRAP, &previous, 0);
}
