/* The character U+0000 in JSON. A C string cannot hold it, so ours spell it as the bytes C0 80, as
 * Java's do, and no UTF-8 text has those. Jansson refuses it in a key, so while a text is with
 * Jansson it is hidden: U+0001 and '0' stand for it, and U+0001 and '1' for U+0001 itself. */
#ifndef IO_FORMATS_JSON_ZEROS_H
#define IO_FORMATS_JSON_ZEROS_H

/* Each gives a new string, which the caller frees, or NULL with a fault. */

/* For a whole JSON text, before it is parsed and after it is dumped. */
char *hide_zeros_in_json(const char *json);
char *reveal_zeros_in_json(const char *json);

/* For a key or a string, on its way to Jansson and from it. */
char *hide_zeros(const char *text);
char *reveal_zeros(const char *text);

#endif
