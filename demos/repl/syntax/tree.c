/* How each operation is written. */
#include "syntax/tree.h"

const char *const operation_symbols[OP_LIMIT] = {
    "+",  "-", "*",  "/", "//", "%",  "**",     "@",  "&",      "|", "^", "<<", ">>", "==",
    "!=", "<", "<=", ">", ">=", "in", "not in", "is", "is not", "-", "+", "~",  "not"};
