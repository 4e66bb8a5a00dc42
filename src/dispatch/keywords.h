/* Setting an operator's parameters by name. */
#ifndef DISPATCH_KEYWORDS_H
#define DISPATCH_KEYWORDS_H

#include "dispatch/operator.h"

/* Fails on a keyword that is unknown, repeated, of the wrong type, or required and missing. */
bool keywords_apply(const Schema *schema, NDKeywords keywords, void *parameters);

/* Fails if the field of a FIELD_CHOICE holds none of its values. */
bool keyword_check_choice(const Parameter *parameter, const void *parameters);

/* The position of a word among words that spaces separate, or -1. */
int word_position(const char *words, const char *word);

#endif
