/* The macros behind keyword arguments and guards. Names that start with ND_DETAIL_ are private. */
#ifndef NDARRAY_KEYWORDS_H
#define NDARRAY_KEYWORDS_H

#ifdef __cplusplus
#define ND_API extern "C" __attribute__((visibility("default")))
#else
#define ND_API __attribute__((visibility("default")))
#endif

#define ND_DETAIL_QUOTE(text) #text
#define ND_DETAIL_STRING(macro) ND_DETAIL_QUOTE(macro)
#define ND_DETAIL_PASTE(left, right) left##right
#define ND_DETAIL_JOIN(left, right) ND_DETAIL_PASTE(left, right)

/* "file:line" of the place where it is written. */
#define ND_HERE __FILE__ ":" ND_DETAIL_STRING(__LINE__)

/* The initialisers of an options struct, for callers of the plain functions:
 *     NDReduceOptions options = {ND_DEFAULTS(NDReduceOptions)}; */
#define ND_DEFAULTS(Type) .size = sizeof(Type), .where = ND_HERE, ND_DETAIL_DEFAULTS_##Type

/* A caller's keyword overrides a default on purpose, which compilers would warn about. */
#ifdef __clang__
#define ND_DETAIL_ALLOW_OVERRIDES _Pragma("clang diagnostic ignored \"-Winitializer-overrides\"")
#else
#define ND_DETAIL_ALLOW_OVERRIDES                                                                  \
    _Pragma("GCC diagnostic ignored \"-Woverride-init\"")                                          \
        _Pragma("GCC diagnostic ignored \"-Woverride-init-side-effects\"")
#endif

/* clang-format off */
#ifdef __cplusplus
#define ND_DETAIL_CALL(count, function, Type, ...) (function)(__VA_ARGS__)
#define ND_DETAIL_KEYWORDS_CALL(function, Type, ...) (function)(__VA_ARGS__)
#else
#if !defined(__clang__) && __GNUC__ < 12
/* These misplace a pragma that is in a macro's argument, so the whole file must do without. */
#pragma GCC diagnostic ignored "-Woverride-init"
#pragma GCC diagnostic ignored "-Woverride-init-side-effects"
#pragma GCC diagnostic ignored "-Wmissing-braces"
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#define ND_DETAIL_QUIETLY(...) __extension__({ __VA_ARGS__; })
#else
#define ND_DETAIL_QUIETLY(...)                                                                     \
    __extension__({                                                                                \
        _Pragma("GCC diagnostic push")                                                             \
        ND_DETAIL_ALLOW_OVERRIDES                                                                  \
        _Pragma("GCC diagnostic ignored \"-Wmissing-braces\"")                                     \
        _Pragma("GCC diagnostic ignored \"-Wmissing-field-initializers\"")                         \
        __VA_ARGS__;                                                                               \
        _Pragma("GCC diagnostic pop")                                                              \
    })
#endif
#define ND_DETAIL_CALL(count, function, Type, ...)                                                 \
    ND_DETAIL_QUIETLY(ND_DETAIL_SPLIT_##count(function, Type, __VA_ARGS__, ))

/* For a function with no positional arguments. */
#define ND_DETAIL_KEYWORDS_CALL(function, Type, ...)                                               \
    ND_DETAIL_QUIETLY((function)(ND_DETAIL_OPTIONS(Type, __VA_ARGS__)))
#endif

/* C would put the 1 of nd_sum(x, 1) in whichever field follows the last default, and say nothing.
 * Only indices are meant to go in that way. */
#if !defined(__cplusplus) && __has_attribute(warning)
__attribute__((warning("an optional argument needs its keyword, as in .axis = 1"), noinline, unused))
static int nd_detail_keyword_is_missing(void) {
    volatile int zero = 0; /* so that no optimiser removes the call */
    return zero;
}
struct NDIndexOptions;
struct NDIndexUpdateOptions;
#define ND_DETAIL_ZERO(Type, text)                                                                 \
    (_Generic((Type *)0, struct NDIndexOptions *: 0, struct NDIndexUpdateOptions *: 0,             \
              default: __builtin_strncmp(text ".", ".", 1))                                        \
         ? nd_detail_keyword_is_missing() : (int){0})
#else
#define ND_DETAIL_ZERO(Type, text) (int){0}
#endif

/* Without a second literal, gcc blames braces left out here on an enclosing initialiser. */
#define ND_DETAIL_OPTIONS(Type, ...)                                                               \
    &(Type){ND_DEFAULTS(Type) __VA_ARGS__} + ND_DETAIL_ZERO(Type, #__VA_ARGS__)
#define ND_DETAIL_SPLIT_1(f, T, a, ...) (f)(a, ND_DETAIL_OPTIONS(T, __VA_ARGS__))
#define ND_DETAIL_SPLIT_2(f, T, a, b, ...) (f)(a, b, ND_DETAIL_OPTIONS(T, __VA_ARGS__))
#define ND_DETAIL_SPLIT_3(f, T, a, b, c, ...) (f)(a, b, c, ND_DETAIL_OPTIONS(T, __VA_ARGS__))
#define ND_DETAIL_SPLIT_4(f, T, a, b, c, d, ...) (f)(a, b, c, d, ND_DETAIL_OPTIONS(T, __VA_ARGS__))
#define ND_DETAIL_SPLIT_5(f, T, a, b, c, d, e, ...)                                                \
    (f)(a, b, c, d, e, ND_DETAIL_OPTIONS(T, __VA_ARGS__))

/* A goto past a guard would end something that never began. clang refuses such a jump by itself;
 * gcc does so only when it would enter the scope of a variably modified type. */
#if defined(__clang__) || defined(__cplusplus)
#define ND_DETAIL_BAR_JUMPS(name)
#else
#define ND_DETAIL_BAR_JUMPS(name)                                                                  \
    _Pragma("GCC diagnostic push")                                                                 \
    _Pragma("GCC diagnostic ignored \"-Wvla\"")                                                    \
    typedef char (*ND_DETAIL_JOIN(name, _bar))[(int){1}] __attribute__((unused));                  \
    _Pragma("GCC diagnostic pop")
#endif

#define ND_DETAIL_NAMED_GUARD(name, Type, begin, end)                                              \
    ND_DETAIL_BAR_JUMPS(name)                                                                      \
    Type name __attribute__((cleanup(end), unused)) = begin
#define ND_DETAIL_GUARD(Type, begin, end)                                                          \
    ND_DETAIL_NAMED_GUARD(ND_DETAIL_JOIN(nd_guard_, __COUNTER__), Type, begin, end)
/* clang-format on */

#define ND_DETAIL_COUNT(Type, ...) (sizeof((Type[]){__VA_ARGS__}) / sizeof(Type))

#endif
