/* What differs between the builds of this folder. The Makefile sets VECTOR_BITS, with the compiler
 * flags that go with it. */
#ifndef CPU_VECTOR_WIDTH_H
#define CPU_VECTOR_WIDTH_H

#include "cpu/runtime/loops.h"

#ifndef VECTOR_BITS
#define VECTOR_BITS 128
#endif

#define FOR_THIS_WIDTH(name) ND_DETAIL_JOIN(name##_, VECTOR_BITS)

/* Says that iterations are independent, even when a result replaces its argument. */
#define VECTORISE _Pragma("omp simd")

#endif
