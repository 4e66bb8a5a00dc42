/* Setting an operator's parameters by name. */
#ifndef OPS_KEYWORDS_H
#define OPS_KEYWORDS_H

#include "ops/operator.h"

/* Fails on a keyword that is unknown, repeated, of the wrong type, or required and missing. */
bool keywords_apply(const Schema *schema, NDKeywords keywords, void *parameters);

#endif
