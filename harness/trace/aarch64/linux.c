/* How Linux uses the registers of aarch64, in system calls and signal frames. */
#include "linux.h"

#include <errno.h>
#include <signal.h>

#include "arch.h"
#include "word.h"

long raw_syscall(long number, long a, long b, long c, long d, long e, long f) {
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c;
    register long x3 __asm__("x3") = d, x4 __asm__("x4") = e, x5 __asm__("x5") = f;
    __asm__ volatile("svc #0" : "+r"(x0), "+r"(x8) : "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
    return x0;
}

_Static_assert(sizeof(struct spill) == 160 && offsetof(struct spill, extra) == 16, "framed_call spells these out");

/* It calls with ret, which may land in the middle of a function that BTI guards. */
__asm__(".pushsection .text\n"
        ".balign 4\n"
        ".globl framed_call, syscall_and_return\n"
        ".hidden framed_call, syscall_and_return\n"
        "framed_call:\n"
        "    .cfi_startproc\n"
        "    .cfi_return_column x16\n"
        "    .cfi_def_cfa_offset 160\n"
        "    .cfi_offset x30, -144\n"
        "    .cfi_offset x16, -136\n"
        "    hint #34\n" /* bti c */
        "    mov x17, x30\n"
        "    adr x30, 1f\n"
        "    ret x16\n"
        "1:  ret x17\n"
        "    .cfi_endproc\n"
        "syscall_and_return:\n"
        "    .cfi_startproc\n"
        "    svc #0\n"
        "    ret\n"
        "    .cfi_endproc\n"
        ".popsection\n");

void (*const arch_signal_restorer)(void) = NULL;

void arch_read_call(const struct context *context, struct system_call *call) {
    call->number = (int)context->machine.registers[X8];
    for (size_t index = 0; index < COUNT_OF(call->arguments); index++)
        call->arguments[index] = (long)context->machine.registers[index];
}

long arch_call_result(const struct context *context) { return (long)context->machine.registers[X0]; }

ucontext_t *arch_signal_frame(const struct context *context) {
    return (ucontext_t *)(arch_stack_pointer(context) + sizeof(siginfo_t));
}

uintptr_t arch_frame_pc(const ucontext_t *frame) { return frame->uc_mcontext.pc; }

void arch_set_frame_pc(ucontext_t *frame, uintptr_t pc) { frame->uc_mcontext.pc = pc; }

/* The result has replaced the first argument, so only a call that we saw sleeping can be made again.
   One that began in the instant between our look and our signal fails with EINTR, as for any signal. */
bool arch_frame_interrupted(const ucontext_t *frame, struct sleep *sleep) {
    const mcontext_t *saved = &frame->uc_mcontext;
    if ((long)saved->regs[X0] != -EINTR || saved->pc != sleep->pc || saved->sp != sleep->sp) return false;
    for (size_t index = 1; index < COUNT_OF(sleep->call.arguments); index++)
        if ((long)saved->regs[index] != sleep->call.arguments[index]) return false;
    return (int)saved->regs[X8] == sleep->call.number;
}

void arch_frame_repeat_call(ucontext_t *frame, const struct sleep *sleep) {
    frame->uc_mcontext.regs[X0] = (uint64_t)sleep->call.arguments[0];
    frame->uc_mcontext.pc -= WORD_BYTES;
}

void arch_frame_finish_call(ucontext_t *frame, long result) { frame->uc_mcontext.regs[X0] = (uint64_t)result; }
