/* The loops for aarch64. Register 1 is the source. The target is 16, or at full rate 16 to 27. */
#include "common.h"

#ifdef __aarch64__

#include <sys/auxv.h>

enum { NEON, FP16, BF16, SVE, SVE_BF16 };

/* "\\r" stands for each target in turn. */
#define EACH_TARGET(code) ".irp r,16,17,18,19,20,21,22,23,24,25,26,27\n" code "\n.endr\n"

#define EXTENSIONS ".arch_extension fp16\n .arch_extension sve\n"
#define ENTER_128 "dup v1.2d, %[ones]\n" EACH_TARGET("mov v\\r\\().16b, v1.16b")
#define ENTER_64 ENTER_128
#define ENTER_0 ENTER_128 /* 0 and 2 are the widths SCALAR and SCALABLE */
/* p0 has every lane and p1 every other float32 lane. */
#define ENTER_2 "dup z1.d, %[ones]\n ptrue p0.b\n ptrue p1.d\n" EACH_TARGET("mov z\\r\\().d, z1.d")
#define ENTER(width) ENTER_##width

#define DEFINE_LOOP(mnemonic, precision, width, feature, role, kind, code)                                  \
    static void LOOP_NAME(mnemonic, precision, width, role)(uint64_t iterations)                            \
    {                                                                                                       \
        __asm__ volatile(EXTENSIONS ENTER(width) "1:\n" EACH_TARGET(code)                                   \
                         "subs %[left], %[left], 1\n b.ne 1b"                                               \
                         : [left] "+r"(iterations)                                                          \
                         : [ones] "r"(ones(precision))                                                      \
                         : "cc", "x9", "v1", "v16", "v17", "v18", "v19", "v20", "v21", "v22", "v23", "v24", \
                           "v25", "v26", "v27");                                                            \
    }

/* Operand lists, from a register's prefix and suffix. */
#define UNARY(prefix, suffix) " " prefix "16" suffix ", " prefix "1" suffix
#define BINARY(prefix, suffix) " " prefix "16" suffix "," UNARY(prefix, suffix)
#define FRESH(prefix, suffix) UNARY(prefix, suffix) ", " prefix "1" suffix
#define ACCUMULATING(prefix, suffix) FRESH(prefix, suffix) ", " prefix "16" suffix
#define SVE_UNARY(suffix) " z16" suffix ", p0/m, z1" suffix
#define SVE_BINARY(suffix) " z16" suffix ", p0/m, z16" suffix ", z1" suffix
#define SVE_FUSED(suffix) SVE_UNARY(suffix) ", z1" suffix
#define SVE_COMPARING(suffix) " p2" suffix ", p0/z, z1" suffix ", z1" suffix
#define SVE_UNPREDICATED(suffix) UNARY("z", suffix)

#define PLAIN(X, op, precision, width, feature, kind, operands) \
    X(op, precision, width, feature, plain, kind, #op operands)
#define SCALARS(X, op, kind, OPERANDS)                      \
    PLAIN(X, op, 16, SCALAR, FP16, kind, OPERANDS("h", "")) \
    PLAIN(X, op, 32, SCALAR, NEON, kind, OPERANDS("s", "")) \
    PLAIN(X, op, 64, SCALAR, NEON, kind, OPERANDS("d", ""))
#define VECTORS(X, op, kind, OPERANDS, SVE_OPERANDS)        \
    PLAIN(X, op, 32, 64, NEON, kind, OPERANDS("v", ".2s"))  \
    PLAIN(X, op, 16, 128, FP16, kind, OPERANDS("v", ".8h")) \
    PLAIN(X, op, 32, 128, NEON, kind, OPERANDS("v", ".4s")) \
    PLAIN(X, op, 64, 128, NEON, kind, OPERANDS("v", ".2d")) \
    SCALABLES(X, op, kind, SVE_OPERANDS)
#define SCALABLES(X, op, kind, OPERANDS)                  \
    PLAIN(X, op, 16, SCALABLE, SVE, kind, OPERANDS(".h")) \
    PLAIN(X, op, 32, SCALABLE, SVE, kind, OPERANDS(".s")) \
    PLAIN(X, op, 64, SCALABLE, SVE, kind, OPERANDS(".d"))
#define EVERY_WIDTH(X, op, kind, OPERANDS, SVE_OPERANDS) \
    SCALARS(X, op, kind, OPERANDS) VECTORS(X, op, kind, OPERANDS, SVE_OPERANDS)

#define FULL_RATE(X, precision, neon, sve)                                                         \
    X(fmla, precision, 128, NEON, full_rate, fma, "fmla v\\r\\()." neon ", v1." neon ", v1." neon) \
    X(fmla, precision, SCALABLE, SVE, full_rate, fma, "fmla z\\r\\()." sve ", p0/m, z1." sve ", z1." sve)

/* Assemblers that are still common do not know bfdot, so it is spelt as a word. */
#define LOOPS(X)                                                           \
    X(mul, 64, SCALAR, NEON, integer, none, "mul x9, x9, x9")              \
    X(mul, 32, 128, NEON, integer, none, "mul" BINARY("v", ".4s"))         \
    EVERY_WIDTH(X, fadd, add, BINARY, SVE_BINARY)                          \
    EVERY_WIDTH(X, fsub, add, BINARY, SVE_BINARY)                          \
    EVERY_WIDTH(X, fmul, mul, BINARY, SVE_BINARY)                          \
    EVERY_WIDTH(X, fdiv, div, BINARY, SVE_BINARY)                          \
    EVERY_WIDTH(X, fsqrt, sqrt, UNARY, SVE_UNARY)                          \
    SCALARS(X, fmadd, fma, ACCUMULATING)                                   \
    VECTORS(X, fmla, fma, FRESH, SVE_FUSED)                                \
    X(bfdot, BFLOAT16, 128, BF16, plain, fma, ".inst 0x6e41fc30")          \
    X(bfdot, BFLOAT16, SCALABLE, SVE_BF16, plain, fma, ".inst 0x64618030") \
    FULL_RATE(X, 32, "4s", "s")                                            \
    FULL_RATE(X, 64, "2d", "d")                                            \
    EVERY_WIDTH(X, fmin, minmax, BINARY, SVE_BINARY)                       \
    EVERY_WIDTH(X, fmaxnm, minmax, BINARY, SVE_BINARY)                     \
    SCALARS(X, fcmp, compare, UNARY)                                       \
    EVERY_WIDTH(X, fcmeq, compare, FRESH, SVE_COMPARING)                   \
    EVERY_WIDTH(X, fcvtzs, convert, UNARY, SVE_UNARY)                      \
    EVERY_WIDTH(X, frintn, round, UNARY, SVE_UNARY)                        \
    EVERY_WIDTH(X, frecpe, estimate, UNARY, SVE_UNPREDICATED)              \
    SCALARS(X, frecpx, other, UNARY)                                       \
    X(fadd, 32, SCALABLE, SVE, masked, add, "fadd z16.s, p1/m, z16.s, z1.s")

LOOPS(DEFINE_LOOP)
DEFINE_TABLE(LOOPS)

/* The kernel's HWCAP bits, which older C libraries do not name. */
bool cpu_has(int feature)
{
    enum { HALF_VECTORS = 10, SCALABLE_VECTORS = 22, SVE_BF16_IN_2 = 12, BF16_IN_2 = 14 };
    switch (feature) {
    case FP16:
        return getauxval(AT_HWCAP) >> HALF_VECTORS & 1;
    case SVE:
        return getauxval(AT_HWCAP) >> SCALABLE_VECTORS & 1;
    case BF16:
        return getauxval(AT_HWCAP2) >> BF16_IN_2 & 1;
    case SVE_BF16:
        return cpu_has(SVE) && (getauxval(AT_HWCAP2) >> SVE_BF16_IN_2 & 1);
    default:
        return true;
    }
}

int scalable_bits(void)
{
    uint64_t bytes = 0;
    if (cpu_has(SVE))
        __asm__ volatile(EXTENSIONS "cntb %0" : "=r"(bytes));
    return (int)bytes * 8;
}

#endif
