/* The loops for x86-64. Register 1 is the source. The target is 2, or at full rate 2 to 13. */
#include "common.h"

#ifdef __x86_64__

#include <cpuid.h>

enum { SSE2, SSE41, AVX, FMA, AVX512, AVX512VL, FP16, BF16 };

/* "\\r" stands for each target in turn. */
#define EACH_TARGET(code) ".irp r,2,3,4,5,6,7,8,9,10,11,12,13\n" code "\n.endr\n"
#define FILL(move, reg) EACH_TARGET(move " %%" reg "1, %%" reg "\\r")

#define ENTER_128 "movq %[ones], %%xmm1\n punpcklqdq %%xmm1, %%xmm1\n" FILL("movaps", "xmm")
#define ENTER_256 "vbroadcastsd %[ones], %%ymm1\n" FILL("vmovaps", "ymm")
#define EVERY_OTHER_LANE "mov $0x5555, %%eax\n kmovw %%eax, %%k1\n"
#define ENTER_512 "vbroadcastsd %[ones], %%zmm1\n" EVERY_OTHER_LANE FILL("vmovaps", "zmm")
#define ENTER_0 ENTER_128 /* 0 and 1 are the widths SCALAR and X87 */
#define ENTER_1 "fld1\n fld1\n"
#define LEAVE_128 ""
#define LEAVE_256 "vzeroupper"
#define LEAVE_512 "vzeroupper"
#define LEAVE_0 ""
#define LEAVE_1 "fstp %%st(0)\n fstp %%st(0)"
#define AT_WIDTH(step, width) step##_##width

#define DEFINE_LOOP(mnemonic, precision, width, feature, role, kind, code)                             \
    static void LOOP_NAME(mnemonic, precision, width, role)(uint64_t iterations)                       \
    {                                                                                                  \
        uint64_t operands = ones(precision);                                                           \
        __asm__ volatile(AT_WIDTH(ENTER, width) "1:\n" EACH_TARGET(code) "dec %[left]\n jnz 1b\n"      \
                         AT_WIDTH(LEAVE, width)                                                        \
                         : [left] "+r"(iterations)                                                     \
                         : [ones] "m"(operands)                                                        \
                         : "cc", "rax", "st", "st(1)", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", \
                           "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13");                \
    }

/* Operand lists. */
#define UNARY(reg) " %%" reg "1, %%" reg "2"
#define BINARY(reg) " %%" reg "1, %%" reg "2, %%" reg "2"
#define FUSED(reg) " %%" reg "1, %%" reg "1, %%" reg "2"
#define TO_MASK(reg) " %%" reg "1, %%" reg "2, %%k2"

#define PLAIN(X, mnemonic, precision, width, feature, kind, operands) \
    X(mnemonic, precision, width, feature, plain, kind, #mnemonic operands)
#define SCALARS(X, op, feature, kind, operands)           \
    PLAIN(X, op##ss, 32, SCALAR, feature, kind, operands) \
    PLAIN(X, op##sd, 64, SCALAR, feature, kind, operands)
#define VECTORS(X, op, width, feature, kind, operands)   \
    PLAIN(X, op##ps, 32, width, feature, kind, operands) \
    PLAIN(X, op##pd, 64, width, feature, kind, operands)

#define UP_TO_256(X, op, kind, OPERANDS)          \
    SCALARS(X, op, SSE2, kind, UNARY("xmm"))      \
    VECTORS(X, op, 128, SSE2, kind, UNARY("xmm")) \
    VECTORS(X, v##op, 256, AVX, kind, OPERANDS("ymm"))
#define EVERY_WIDTH(X, op, kind, OPERANDS) \
    UP_TO_256(X, op, kind, OPERANDS) VECTORS(X, v##op, 512, AVX512, kind, OPERANDS("zmm"))
#define NEWER_ONLY(X, op, narrow_feature, kind, SCALAR_OPERANDS, OPERANDS) \
    SCALARS(X, op, narrow_feature, kind, SCALAR_OPERANDS("xmm"))           \
    VECTORS(X, op, 128, narrow_feature, kind, OPERANDS("xmm"))             \
    VECTORS(X, op, 256, narrow_feature, kind, OPERANDS("ymm"))             \
    VECTORS(X, op, 512, AVX512, kind, OPERANDS("zmm"))

/* Assemblers that are still common know neither FP16 nor BF16, so these are spelt in bytes. */
#define EVEX(map, source, length, opcode) ".byte 0x62, " #map ", " #source ", " #length ", " #opcode ", 0xd1"
#define EVEX_VECTORS(X, mnemonic, precision, feature, kind, map, source, opcode)       \
    X(mnemonic, precision, 128, feature, plain, kind, EVEX(map, source, 0x08, opcode)) \
    X(mnemonic, precision, 256, feature, plain, kind, EVEX(map, source, 0x28, opcode)) \
    X(mnemonic, precision, 512, feature, plain, kind, EVEX(map, source, 0x48, opcode))
#define HALVES(X, op, kind, opcode)                                          \
    X(op##sh, 16, SCALAR, FP16, plain, kind, EVEX(0xf5, 0x6e, 0x08, opcode)) \
    EVEX_VECTORS(X, op##ph, 16, FP16, kind, 0xf5, 0x6c, opcode)

#define FULL_RATE(X, op, width, feature, kind, reg)                                               \
    X(op##ps, 32, width, feature, full_rate, kind, #op "ps %%" reg "1, %%" reg "1, %%" reg "\\r") \
    X(op##pd, 64, width, feature, full_rate, kind, #op "pd %%" reg "1, %%" reg "1, %%" reg "\\r")

#define ARITHMETIC(X)                                                          \
    EVERY_WIDTH(X, add, add, BINARY)                                           \
    EVERY_WIDTH(X, sub, add, BINARY)                                           \
    EVERY_WIDTH(X, mul, mul, BINARY)                                           \
    EVERY_WIDTH(X, div, div, BINARY)                                           \
    EVERY_WIDTH(X, sqrt, sqrt, UNARY)                                          \
    NEWER_ONLY(X, vfmadd231, FMA, fma, FUSED, FUSED)                           \
    HALVES(X, vadd, add, 0x58)                                                 \
    HALVES(X, vmul, mul, 0x59)                                                 \
    HALVES(X, vdiv, div, 0x5e)                                                 \
    X(vfmadd231sh, 16, SCALAR, FP16, plain, fma, EVEX(0xf6, 0x75, 0x08, 0xb9)) \
    EVEX_VECTORS(X, vfmadd231ph, 16, FP16, fma, 0xf6, 0x75, 0xb8)              \
    EVEX_VECTORS(X, vdpbf16ps, BFLOAT16, BF16, fma, 0xf2, 0x76, 0x52)          \
    X(addps, 32, 128, SSE2, full_rate, add, "addps %%xmm1, %%xmm\\r")          \
    X(addpd, 64, 128, SSE2, full_rate, add, "addpd %%xmm1, %%xmm\\r")          \
    FULL_RATE(X, vadd, 256, AVX, add, "ymm")                                   \
    FULL_RATE(X, vfmadd231, 256, FMA, fma, "ymm")                              \
    FULL_RATE(X, vfmadd231, 512, AVX512, fma, "zmm")

#define CONVERSIONS(X)                                               \
    PLAIN(X, cvttss2si, 32, SCALAR, SSE2, convert, " %%xmm1, %%eax") \
    PLAIN(X, cvttsd2si, 64, SCALAR, SSE2, convert, " %%xmm1, %%eax") \
    PLAIN(X, cvttps2dq, 32, 128, SSE2, convert, UNARY("xmm"))        \
    PLAIN(X, cvttpd2dq, 64, 128, SSE2, convert, UNARY("xmm"))        \
    PLAIN(X, vcvttps2dq, 32, 256, AVX, convert, UNARY("ymm"))        \
    PLAIN(X, vcvttpd2dq, 64, 256, AVX, convert, " %%ymm1, %%xmm2")   \
    PLAIN(X, vcvttps2dq, 32, 512, AVX512, convert, UNARY("zmm"))     \
    PLAIN(X, vcvttpd2dq, 64, 512, AVX512, convert, " %%zmm1, %%ymm2")

#define DISPUTED(X)                                                            \
    EVERY_WIDTH(X, min, minmax, BINARY)                                        \
    EVERY_WIDTH(X, max, minmax, BINARY)                                        \
    HALVES(X, vmax, minmax, 0x5f)                                              \
    SCALARS(X, cmpord, SSE2, compare, UNARY("xmm"))                            \
    SCALARS(X, ucomi, SSE2, compare, UNARY("xmm"))                             \
    VECTORS(X, cmpord, 128, SSE2, compare, UNARY("xmm"))                       \
    VECTORS(X, vcmpord, 256, AVX, compare, FUSED("ymm"))                       \
    VECTORS(X, vcmpord, 512, AVX512, compare, TO_MASK("zmm"))                  \
    CONVERSIONS(X)                                                             \
    SCALARS(X, round, SSE41, round, " $8," UNARY("xmm"))                       \
    VECTORS(X, round, 128, SSE41, round, " $8," UNARY("xmm"))                  \
    VECTORS(X, vround, 256, AVX, round, " $8," UNARY("ymm"))                   \
    VECTORS(X, vrndscale, 512, AVX512, round, " $8," UNARY("zmm"))             \
    PLAIN(X, rcpss, 32, SCALAR, SSE2, estimate, UNARY("xmm"))                  \
    PLAIN(X, rcpps, 32, 128, SSE2, estimate, UNARY("xmm"))                     \
    PLAIN(X, vrcpps, 32, 256, AVX, estimate, UNARY("ymm"))                     \
    PLAIN(X, vrsqrtps, 32, 256, AVX, estimate, UNARY("ymm"))                   \
    NEWER_ONLY(X, vrcp14, AVX512VL, estimate, FUSED, UNARY)                    \
    NEWER_ONLY(X, vscalef, AVX512VL, other, FUSED, FUSED)                      \
    VECTORS(X, vgetexp, 512, AVX512, other, UNARY("zmm"))                      \
    X(vaddpd, 64, 512, AVX512, masked, add, "vaddpd" BINARY("zmm") "%{%%k1%}") \
    PLAIN(X, fadd, 80, X87, SSE2, add, " %%st(1), %%st")                       \
    PLAIN(X, fmul, 80, X87, SSE2, mul, " %%st(1), %%st")

#define LOOPS(X)                                                   \
    X(imul, 64, SCALAR, SSE2, integer, none, "imul %%rax, %%rax")  \
    X(pmullw, 16, 128, SSE2, integer, none, "pmullw" UNARY("xmm")) \
    ARITHMETIC(X) DISPUTED(X)

LOOPS(DEFINE_LOOP)
DEFINE_TABLE(LOOPS)

bool cpu_has(int feature)
{
    enum { EXTENDED_FEATURES = 7, FP16_IN_EDX = 23, BF16_IN_EAX = 5 };
    unsigned eax = 0, ebx, ecx, edx = 0;
    switch (feature) {
    case SSE41:
        return __builtin_cpu_supports("sse4.1");
    case AVX:
        return __builtin_cpu_supports("avx");
    case FMA:
        return __builtin_cpu_supports("fma");
    case AVX512:
        return __builtin_cpu_supports("avx512f");
    case AVX512VL:
        return __builtin_cpu_supports("avx512vl");
    case FP16:
        return cpu_has(AVX512VL) && __get_cpuid_count(EXTENDED_FEATURES, 0, &eax, &ebx, &ecx, &edx) &&
               (edx >> FP16_IN_EDX & 1);
    case BF16:
        return cpu_has(AVX512VL) && __get_cpuid_count(EXTENDED_FEATURES, 1, &eax, &ebx, &ecx, &edx) &&
               (eax >> BF16_IN_EAX & 1);
    default:
        return true;
    }
}

int scalable_bits(void)
{
    return 0;
}

#endif
