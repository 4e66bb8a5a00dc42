/* Lets recursive code, in the parser and in the layers above it, stop before the C stack overflows.
 */
#ifndef REPL_STACK_LIMIT_H
#define REPL_STACK_LIMIT_H

#include <stdbool.h>

#define NESTED_TOO_DEEPLY "an expression or a value is nested too deeply"

/* Call this once, near the start of main. */
void stack_limit_initialize(void);
bool stack_is_nearly_full(void);

#endif
