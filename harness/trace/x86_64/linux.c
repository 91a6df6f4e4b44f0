/* How Linux uses the registers of x86-64, in system calls and signal frames. */
#include "linux.h"

#include <errno.h>

#include "arch.h"
#include "decode.h"

long raw_syscall(long number, long a, long b, long c, long d, long e, long f) {
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

__asm__(".pushsection .text\n"
        ".globl framed_call, syscall_and_return\n"
        ".hidden framed_call, syscall_and_return\n"
        "framed_call:\n"
        "    .cfi_startproc\n"
        "    .cfi_def_cfa_offset 144\n" /* a return address, the program's pc and its red zone */
        "    .cfi_offset %rip, -136\n"
        "    call *%rcx\n"
        "    ret\n"
        "    .cfi_endproc\n"
        "syscall_and_return:\n"
        "    .cfi_startproc\n"
        "    syscall\n"
        "    ret\n"
        "    .cfi_endproc\n"
        ".popsection\n");

/* Unwinders know a signal frame by exactly these two instructions. */
__attribute__((visibility("hidden"))) void return_from_signal(void);
__asm__(".pushsection .text\n"
        "    nop\n"
        "return_from_signal:\n"
        "    movq $15, %rax\n"
        "    syscall\n"
        ".popsection\n");

void (*const arch_signal_restorer)(void) = return_from_signal;

/* The kernel reads the mask before it finds that there is no such request, so this changes nothing. */
bool is_readable(uintptr_t address) {
    uintptr_t aligned = address & -sizeof(uint64_t);
    return aligned && SYSCALL(SYS_rt_sigprocmask, -1, aligned, NULL, sizeof(uint64_t)) != -EFAULT;
}

bool arch_may_leave(const struct context *context, enum reason reason) {
    (void)context, (void)reason;
    return true;
}

uintptr_t arch_stack_pointer(const struct context *context) { return context->machine.registers[RSP]; }

void arch_read_call(const struct context *context, struct system_call *call) {
    static const enum reg arguments[] = {RDI, RSI, RDX, R10, R8, R9};
    call->number = (int)context->machine.registers[RAX];
    for (size_t index = 0; index < COUNT_OF(arguments); index++)
        call->arguments[index] = (long)context->machine.registers[arguments[index]];
}

long arch_call_result(const struct context *context) { return (long)context->machine.registers[RAX]; }

ucontext_t *arch_signal_frame(const struct context *context) {
    return (ucontext_t *)context->machine.registers[RSP];
}

uintptr_t arch_frame_pc(const ucontext_t *frame) { return (uintptr_t)frame->uc_mcontext.gregs[REG_RIP]; }

void arch_set_frame_pc(ucontext_t *frame, uintptr_t pc) { frame->uc_mcontext.gregs[REG_RIP] = (greg_t)pc; }

/* For a thread that fell asleep after we looked: libc loads the number just before most calls. */
static bool read_call_number(const uint8_t *after, long *number) {
    enum { MOV_EAX = 0xB8, MOV_BYTES = 5, PAGE = 4096, CALLS = 1024 };
    const uint8_t *move = after - SYSCALL_BYTES - MOV_BYTES;
    if ((uintptr_t)move / PAGE != (uintptr_t)(after - 1) / PAGE || *move != MOV_EAX) return false;
    *number = *(const unaligned_int32 *)(move + 1);
    return *number >= 0 && *number < CALLS;
}

bool arch_frame_interrupted(const ucontext_t *frame, struct sleep *sleep) {
    static const int arguments[] = {REG_RDI, REG_RSI, REG_RDX, REG_R10, REG_R8, REG_R9};
    const greg_t *registers = frame->uc_mcontext.gregs;
    uintptr_t pc = arch_frame_pc(frame);
    /* The syscall instruction leaves its return address in rcx. */
    if (registers[REG_RAX] != -EINTR || (uintptr_t)registers[REG_RCX] != pc) return false;
    bool as_seen = sleep->pc == pc && sleep->sp == (uintptr_t)registers[REG_RSP];
    for (size_t index = 0; index < COUNT_OF(arguments); index++) {
        as_seen &= sleep->call.arguments[index] == registers[arguments[index]];
        sleep->call.arguments[index] = registers[arguments[index]];
    }
    return as_seen || read_call_number((const uint8_t *)pc, &sleep->call.number);
}

void arch_frame_repeat_call(ucontext_t *frame, const struct sleep *sleep) {
    frame->uc_mcontext.gregs[REG_RAX] = sleep->call.number;
    frame->uc_mcontext.gregs[REG_RIP] -= SYSCALL_BYTES;
}

void arch_frame_finish_call(ucontext_t *frame, long result) { frame->uc_mcontext.gregs[REG_RAX] = result; }

const char *arch_obstacle(void) {
    uint64_t shadow_stack = 0;
    /* rdsspq, which does nothing without one. Old assemblers do not know it. */
    __asm__ volatile(".byte 0xF3, 0x48, 0x0F, 0x1E, 0xC8" : "+a"(shadow_stack));
    if (!shadow_stack) return NULL;
    return "this process runs with a shadow stack; start it with GLIBC_TUNABLES=glibc.cpu.hwcaps=-SHSTK";
}
