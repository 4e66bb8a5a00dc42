/* Numbers as NumPy prints them, whatever the locale. */
#ifndef IO_PRINTING_NUMBER_FORMAT_H
#define IO_PRINTING_NUMBER_FORMAT_H

#include "base/dtype.h"

typedef struct Word {
    char text[64];
} Word;

/* One format that makes a set of elements line up. */
typedef struct NumberFormat {
    NDDType dtype;
    bool scientific;
    int whole_width; /* with the sign; all of an integer */
    int fraction_digits;
    int exponent_digits;
} NumberFormat;

NumberFormat number_format_for(NDDType dtype, const void *elements, int64_t count);
Word number_format_apply(const NumberFormat *format, Scalar element);

/* A 0-d array's element, which NumPy prints as Python prints a number. */
Word number_format_alone(NDDType dtype, Scalar element);

#endif
