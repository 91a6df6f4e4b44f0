/* A C function is not told which Python object it was called through, so each hook needs an entry point
   of its own. Entry i calls tap_dispatch with i as a sixth argument. PyTorch alone needs thousands, which
   the assembler makes at once and the compiler would take a minute over. */
#include "tap.h"

#if defined(__x86_64__)
#define JUMP_WITH_INDEX "endbr64\n movl $.Lindex, %r9d\n jmp tap_dispatch\n"
#elif defined(__aarch64__)
#define JUMP_WITH_INDEX "hint 34\n mov w5, .Lindex\n b tap_dispatch\n" /* hint 34 is bti c */
#endif

#ifdef JUMP_WITH_INDEX

#define CAPACITY 32768
#define ENTRY_BYTES 16
#define QUOTE(text) #text
#define TEXT(macro) QUOTE(macro)

__asm__(".pushsection .text\n"
        ".balign " TEXT(ENTRY_BYTES) "\n"
        ".globl tap_trampolines\n"
        ".hidden tap_trampolines\n"
        "tap_trampolines:\n"
        ".set .Lindex, 0\n"
        ".rept " TEXT(CAPACITY) "\n" JUMP_WITH_INDEX ".balign " TEXT(ENTRY_BYTES) "\n"
        ".set .Lindex, .Lindex + 1\n"
        ".endr\n"
        ".popsection\n");

extern const char tap_trampolines[] __attribute__((visibility("hidden")));

Entry trampoline(int index) { return (Entry)((uintptr_t)tap_trampolines + (uintptr_t)index * ENTRY_BYTES); }

int trampoline_index(Entry entry) {
    uintptr_t offset = (uintptr_t)entry - (uintptr_t)tap_trampolines;
    return offset < CAPACITY * ENTRY_BYTES ? (int)(offset / ENTRY_BYTES) : -1;
}

#else

#define CAPACITY 4096
#define TIMES_8(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define TIMES_64(X, n) \
    TIMES_8(X, n##0) TIMES_8(X, n##1) TIMES_8(X, n##2) TIMES_8(X, n##3) \
    TIMES_8(X, n##4) TIMES_8(X, n##5) TIMES_8(X, n##6) TIMES_8(X, n##7)
#define TIMES_512(X, n) \
    TIMES_64(X, n##0) TIMES_64(X, n##1) TIMES_64(X, n##2) TIMES_64(X, n##3) \
    TIMES_64(X, n##4) TIMES_64(X, n##5) TIMES_64(X, n##6) TIMES_64(X, n##7)
#define EACH_OCTAL_INDEX(X) \
    TIMES_512(X, 00) TIMES_512(X, 01) TIMES_512(X, 02) TIMES_512(X, 03) \
    TIMES_512(X, 04) TIMES_512(X, 05) TIMES_512(X, 06) TIMES_512(X, 07)
#define DEFINE(i) \
    static void *entry_##i(void *a, void *b, void *c, void *d, void *e) { \
        return tap_dispatch(a, b, c, d, e, i); \
    }
#define NAME(i) entry_##i,

EACH_OCTAL_INDEX(DEFINE)
static const Entry entries[CAPACITY] = {EACH_OCTAL_INDEX(NAME)};

Entry trampoline(int index) { return entries[index]; }

int trampoline_index(Entry entry) {
    for (int index = 0; index < CAPACITY; index++)
        if (entries[index] == entry) return index;
    return -1;
}

#endif

Hook hooks[CAPACITY];
const int hook_capacity = CAPACITY;
