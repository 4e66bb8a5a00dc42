/* Each float gets the fewest digits that identify it in its dtype, up to 8 after the point. */
#include "io/printing/number_format.h"

#include "base/shape.h"
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    PRECISION = 8,
    DIGITS_OF_A_DOUBLE = 17
};

/* The number is d.ddd times ten to the exponent. */
typedef struct Decimal {
    bool negative;
    char digits[32];
    int exponent;
} Decimal;

static double rounded_to(NDDType dtype, double number) {
    return scalar_to_double(dtype, scalar_from_double(dtype, number));
}

/* Only the digits of printf's text are kept, so the locale's decimal point never shows. */
static Decimal decimal_with(double number, int digits) {
    char text[64];
    snprintf(text, sizeof text, "%.*e", digits - 1, fabs(number));
    Decimal decimal = {.negative = signbit(number) != 0};
    int length = 0;
    const char *cursor = text;
    for (; *cursor != 'e'; cursor++) {
        if (*cursor >= '0' && *cursor <= '9') {
            decimal.digits[length++] = *cursor;
        }
    }
    while (length > 1 && decimal.digits[length - 1] == '0') {
        decimal.digits[--length] = '\0';
    }
    decimal.exponent = (int)strtol(cursor + 1, NULL, 10);
    return decimal;
}

static int digits_that_identify(NDDType dtype, double number) {
    int digits = 1;
    for (; digits < DIGITS_OF_A_DOUBLE; digits++) {
        char text[64];
        snprintf(text, sizeof text, "%.*e", digits - 1, number);
        if (rounded_to(dtype, strtod(text, NULL)) == number) {
            break;
        }
    }
    return digits;
}

/* Every digit before the point is a true one, though fewer might identify the number. */
static Decimal shortest_decimal(NDDType dtype, double number, bool scientific) {
    int exponent = scientific ? 0 : decimal_with(number, DIGITS_OF_A_DOUBLE).exponent;
    int64_t digits = max_int64(digits_that_identify(dtype, number), exponent + 1);
    return decimal_with(number, (int)min_int64(digits, exponent + 1 + PRECISION));
}

static int fraction_length(const Decimal *decimal, int exponent) {
    return (int)max_int64((int)strlen(decimal->digits) - 1 - exponent, 0);
}

static int whole_length(const Decimal *decimal, int exponent) {
    return decimal->negative + (int)max_int64(exponent + 1, 1);
}

/* Writes the digits as if the number's exponent were the given one. */
static Word spell(const Decimal *decimal, int exponent, int fraction_digits) {
    Word word = {"-"};
    int length = decimal->negative;
    int count = (int)strlen(decimal->digits);
    for (int power = exponent > 0 ? exponent : 0; power >= -fraction_digits; power--) {
        int digit = exponent - power;
        word.text[length++] = (char)(digit >= 0 && digit < count ? decimal->digits[digit] : '0');
        if (power == 0) {
            word.text[length++] = '.';
        }
    }
    return word;
}

static const char *special_name(double number) {
    if (isnan(number)) {
        return "nan";
    }
    return number < 0 ? "-inf" : "inf";
}

static bool needs_scientific(NDDType dtype, const void *elements, int64_t count) {
    double least = INFINITY;
    double greatest = 0;
    for (int64_t item = 0; item < count; item++) {
        double size = fabs(scalar_to_double(dtype, element_read(dtype, elements, item)));
        if (isfinite(size) && size > 0) {
            least = fmin(least, size);
            greatest = fmax(greatest, size);
        }
    }
    return greatest >= 1e8 || least < rounded_to(dtype, 1e-4) ||
           rounded_to(dtype, greatest / least) > 1000;
}

static void widen(int *width, int needed) {
    *width = needed > *width ? needed : *width;
}

static int width_after_whole(const NumberFormat *format) {
    return 1 + format->fraction_digits + (format->scientific ? 2 + format->exponent_digits : 0);
}

static void fit_floats(NumberFormat *format, const void *elements, int64_t count) {
    format->scientific = needs_scientific(format->dtype, elements, count);
    format->exponent_digits = 2;
    int special_width = 0;
    for (int64_t item = 0; item < count; item++) {
        double number =
            scalar_to_double(format->dtype, element_read(format->dtype, elements, item));
        if (!isfinite(number)) {
            widen(&special_width, (int)strlen(special_name(number)));
            continue;
        }
        Decimal decimal = shortest_decimal(format->dtype, number, format->scientific);
        int exponent = format->scientific ? 0 : decimal.exponent;
        widen(&format->whole_width, whole_length(&decimal, exponent));
        widen(&format->fraction_digits, fraction_length(&decimal, exponent));
        widen(&format->exponent_digits, abs(decimal.exponent) >= 100 ? 3 : 2);
    }
    widen(&format->whole_width, special_width - width_after_whole(format));
}

static Word integer_word(NDDType dtype, Scalar element, int width) {
    Word word;
    int64_t number = dtype == ND_INT64 ? element.as_long : element.as_int;
    if (dtype == ND_BOOL) {
        snprintf(word.text, sizeof word.text, "%*s", width, number != 0 ? "True" : "False");
    } else {
        snprintf(word.text, sizeof word.text, "%*" PRId64, width, number);
    }
    return word;
}

NumberFormat number_format_for(NDDType dtype, const void *elements, int64_t count) {
    NumberFormat format = {.dtype = dtype, .whole_width = dtype == ND_BOOL ? 5 : 0};
    if (dtype_is_float(dtype)) {
        fit_floats(&format, elements, count);
        return format;
    }
    for (int64_t item = 0; item < count; item++) {
        Word word = integer_word(dtype, element_read(dtype, elements, item), 0);
        widen(&format.whole_width, (int)strlen(word.text));
    }
    return format;
}

Word number_format_apply(const NumberFormat *format, Scalar element) {
    if (!dtype_is_float(format->dtype)) {
        return integer_word(format->dtype, element, format->whole_width);
    }
    double number = scalar_to_double(format->dtype, element);
    int width = format->whole_width + width_after_whole(format);
    Word word;
    if (!isfinite(number)) {
        snprintf(word.text, sizeof word.text, "%*s", width, special_name(number));
    } else if (format->scientific) {
        Decimal decimal = decimal_with(number, format->fraction_digits + 1);
        snprintf(word.text, sizeof word.text, "%*.32se%+0*d",
                 format->whole_width + 1 + format->fraction_digits,
                 spell(&decimal, 0, format->fraction_digits).text, format->exponent_digits + 1,
                 decimal.exponent);
    } else {
        Decimal decimal = shortest_decimal(format->dtype, number, false);
        int indent = format->whole_width - whole_length(&decimal, decimal.exponent);
        snprintf(
            word.text, sizeof word.text, "%*s%-*.32s", indent, "", width - indent,
            spell(&decimal, decimal.exponent, fraction_length(&decimal, decimal.exponent)).text);
    }
    return word;
}

Word number_format_alone(NDDType dtype, Scalar element) {
    if (!dtype_is_float(dtype)) {
        return integer_word(dtype, element, 0);
    }
    double number = scalar_to_double(dtype, element);
    Word word;
    if (!isfinite(number)) {
        snprintf(word.text, sizeof word.text, "%s", special_name(number));
        return word;
    }
    Decimal decimal = decimal_with(number, digits_that_identify(dtype, number));
    if (number == 0 || (fabs(number) >= 1e-4 && fabs(number) < 1e16)) {
        int fraction_digits = fraction_length(&decimal, decimal.exponent);
        return spell(&decimal, decimal.exponent, fraction_digits > 0 ? fraction_digits : 1);
    }
    int fraction_digits = fraction_length(&decimal, 0);
    Word mantissa = spell(&decimal, 0, fraction_digits);
    int length = (int)strlen(mantissa.text) - (fraction_digits == 0);
    snprintf(word.text, sizeof word.text, "%.*se%+03d", (int)min_int64(length, 32), mantissa.text,
             decimal.exponent);
    return word;
}
