/* The floating-point work of an x86-64 instruction. */
#ifndef TRACE_CLASSIFY_H
#define TRACE_CLASSIFY_H

#include "decode.h"
#include "kinds.h"

enum { MAX_WORKS = 2 }; /* a dot product multiplies and adds */

/* Returns how many entries of `works` it filled: none for a move, a shuffle or integer work. */
unsigned classify(const struct instruction *instruction, struct work works[MAX_WORKS]);

#endif
