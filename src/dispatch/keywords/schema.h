/* An operator's parameters: their struct, its defaults, and the keywords that set it by name.
 *
 * A keyword takes its name and its type from a member of the struct, and the text of its default
 * from that member's default value. So each is written only once. */
#ifndef DISPATCH_KEYWORDS_SCHEMA_H
#define DISPATCH_KEYWORDS_SCHEMA_H

#include "base/dtype.h"
#include <ndarray/registry.h>
#include <stddef.h>

/* An alias overrides some of the defaults on purpose. */
ND_DETAIL_ALLOW_OVERRIDES

/* The C type behind a keyword. */
typedef enum Field {
    FIELD_BOOL,
    FIELD_INT,
    FIELD_INT64,
    FIELD_DOUBLE,
    FIELD_NUMBER, /* a Number, for a value that may become an int64 element */
    FIELD_SHAPE,
    FIELD_AXES,
    FIELD_VALUES,
    FIELD_DTYPE,
    FIELD_CONTEXT,
    FIELD_ARRAY,
    FIELD_INDICES,
    FIELD_INTEGERS,
    FIELD_SECTIONS,
    FIELD_KEY,
    FIELD_TEXT,
    FIELD_CHOICE, /* an enumeration that counts from 0 */
} Field;

/* Either a number of equal parts, or the indices to cut at. */
typedef struct Sections {
    bool is_count;
    int64_t count;
    NDIntegers indices;
} Sections;

typedef struct Keyword {
    NDParameterInfo info; /* schema_describe fills in its type and the text of its default */
    Field field;
    size_t offset;
    bool is_required;
    char default_text[24];
} Keyword;

typedef struct Schema {
    size_t size;
    size_t options_size; /* of the public options struct that the parameters start with */
    const void *defaults;
    Keyword *keywords; /* ends with a zeroed one; NULL if there are none */
} Schema;

/* clang-format off */
#define FIELD_OF(member)                                                                           \
    _Generic(&(member), bool *: FIELD_BOOL, int *: FIELD_INT, int64_t *: FIELD_INT64,              \
             double *: FIELD_DOUBLE, Number *: FIELD_NUMBER, NDShape *: FIELD_SHAPE,               \
             NDAxes *: FIELD_AXES, NDValues *: FIELD_VALUES, NDContext *: FIELD_CONTEXT,           \
             NDArray **: FIELD_ARRAY, NDIndex (*)[ND_MAX_INDICES]: FIELD_INDICES,                  \
             NDIntegers *: FIELD_INTEGERS, Sections *: FIELD_SECTIONS, NDRandomKey *: FIELD_KEY,   \
             const char **: FIELD_TEXT, default: FIELD_CHOICE)

/* KEYWORD(Struct, member, help, traits...). The Struct is the parameters' own, or the options that
 * those start with. The traits follow. */
#define KEYWORD(Struct, member, ...)                                                               \
    {.info.name = #member, .field = FIELD_OF(((Struct *)NULL)->member),                            \
     .offset = offsetof(Struct, member), .info.help = __VA_ARGS__}
/* clang-format on */

#define REQUIRED .is_required = true
#define NAMED(text) .info.name = (text)
#define CHOICES(words) .field = FIELD_CHOICE, .info.choices = (words)
#define ROLE(name) .info.role = ND_ROLE_##name

/* C cannot tell an NDDType from an int. */
#define DTYPE .field = FIELD_DTYPE

/* For a default that only means "not given": what the operator then does. */
#define IMPLIES(text) .info.default_text = (text)

/* `Struct` is `Options`, or starts with one. `defaults` is its initialisers, in parentheses. */
#define SCHEMA(name, Options, Struct, defaults, ...)                                               \
    static const Schema name = {sizeof(Struct), sizeof(Options),                                   \
                                &(const Struct){ND_DETAIL_UNPACK defaults},                        \
                                (Keyword[]){__VA_ARGS__, {.offset = 0}}}

/* For parameters that are just the options. */
#define OPTIONS_SCHEMA(name, Options, ...)                                                         \
    SCHEMA(name, Options, Options, (ND_DEFAULTS(Options)), __VA_ARGS__)

/* For a struct that starts with `options`, and whose other members default to 0. */
#define PARAMETERS_SCHEMA(name, Options, Struct, ...)                                              \
    SCHEMA(name, Options, Struct, (.options = {ND_DEFAULTS(Options)}), __VA_ARGS__)

/* For an operator that has no public name, and so no options and no keywords. */
#define PRIVATE_SCHEMA(Struct) (&(const Schema){.size = sizeof(Struct)})

#define EACH_KEYWORD(keyword, schema)                                                              \
    for (Keyword *keyword = (schema)->keywords; (keyword) != NULL && (keyword)->info.name != NULL; \
         (keyword)++)

/* Completes what the registry shows of each keyword. Call it before the first use by name. */
void schema_describe(const Schema *schema);

/* Fails on a keyword that is unknown, repeated, of the wrong type, or required and missing. */
bool keywords_apply(const Schema *schema, NDKeywords keywords, void *parameters);

/* Fails if the field of a FIELD_CHOICE holds none of its values. */
bool keyword_check_choice(const Keyword *keyword, const void *parameters);

/* Fails on a list that is too long, or that cannot be walked. */
bool integers_check(const char *name, NDIntegers list, size_t most);

/* Among words with spaces between, such as a keyword's choices. -1 if it is none of them. */
int word_position(const char *words, const char *word);

#endif
