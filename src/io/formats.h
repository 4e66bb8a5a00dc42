/* The file formats. A reader fills a dict with host arrays. */
#ifndef IO_FORMATS_H
#define IO_FORMATS_H

#include "io/input.h"
#include "io/output.h"
#include "ndarray/dict_object.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "the formats assume a little-endian host");

bool params_recognise(const Input *input);
bool params_read(Input *input, Dict *arrays);
bool params_write(Output *output, const Dict *arrays);

bool idx_recognise(const Input *input);
bool idx_read(Input *input, Dict *arrays);

#endif
