// SVE and SME code with known counts.
    .arch armv8.6-a+sve+sme
    .text

.macro function name
    .globl \name
    .type \name, %function
\name:
.endm

.macro each_vector instruction, base
    .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
    \instruction z\n, [\base, \n, mul vl]
    .endr
    addvl \base, \base, 16
    addvl \base, \base, 16
    .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
    \instruction p\n, [\base, \n, mul vl]
    .endr
.endm

// These registers belong to the caller, and a change of mode clears them.
.macro keep_low_halves
    stp d8, d9, [sp, -64]!
    stp d10, d11, [sp, 16]
    stp d12, d13, [sp, 32]
    stp d14, d15, [sp, 48]
.endm

.macro return_with_low_halves
    ldp d10, d11, [sp, 16]
    ldp d12, d13, [sp, 32]
    ldp d14, d15, [sp, 48]
    ldp d8, d9, [sp], 64
    ret
.endm

// (from, to, streaming): 34 vectors pass through the registers, and through the dispatcher on the way.
function carry_vectors
    keep_low_halves
    cbz w2, 1f
    smstart sm
1:  each_vector ldr, x0
    adr x3, 2f
    br x3
2:  cbz x3, 2b
    each_vector str, x1
    cbz w2, 3f
    smstop sm
3:  return_with_low_halves

// (count, streaming): that many float32 additions of whole vectors, with one lane switched on.
function add_vectors
    keep_low_halves
    cbz w1, 1f
    smstart sm
1:  ptrue p0.s, vl1
2:  movprfx z1, z0
    fadd z1.s, p0/m, z1.s, z0.s
    subs w0, w0, 1
    b.ne 2b
    cbz w1, 3f
    smstop sm
3:  return_with_low_halves

// Wherever the counter cuts these 600 pairs, it must not be inside one.
function prefixed_additions
    ptrue p0.s
    .rept 2
    .rept 300
    movprfx z1, z0
    fadd z1.s, p0/m, z1.s, z0.s
    .endr
    nop
    .endr
    ret

function reduce_vector
    ptrue p0.d
    faddv d0, p0, z1.d
    fadda d0, p0, d0, z1.d
    ret

function bfloat16_products
    bfmmla v0.4s, v1.8h, v2.8h
    bfdot v0.2s, v1.4h, v2.4h
    bfmlalb v0.4s, v1.8h, v2.8h
    ret

function outer_products
    keep_low_halves
    smstart
    ptrue p0.b
    fmopa za0.s, p0/m, p0/m, z0.s, z1.s
    bfmopa za1.s, p0/m, p0/m, z0.h, z1.h
    smstop
    return_with_low_halves

    .section .note.GNU-stack, "", %progbits
