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
#define ND_DETAIL_INDEX_CALL(count, function, Type, ...) (function)(__VA_ARGS__)
#define ND_DETAIL_KEYWORDS_CALL(function, Type, ...) (function)(__VA_ARGS__)
#else
/* `count` is the number of required arguments. The optional ones end with an empty argument. The
 * verdict is named, since clang would otherwise quote its whole formula in the message. */
#define ND_DETAIL_CALL(count, function, Type, ...)                                                 \
    __extension__({                                                                                \
        { enum { nd_named = ND_DETAIL_SPLIT_##count(ND_DETAIL_ARE_KEYWORDS, , , __VA_ARGS__, ) };  \
          _Static_assert(nd_named, "an optional argument needs its keyword, as in .axis = 1"); }   \
        ND_DETAIL_SPLIT_##count(ND_DETAIL_WITH_KEYWORDS, function, Type, __VA_ARGS__, )            \
    })
#define ND_DETAIL_INDEX_CALL(count, function, Type, ...)                                           \
    __extension__({                                                                                \
        { enum { nd_indices = ND_DETAIL_SPLIT_##count(ND_DETAIL_ARE_INDICES, , , __VA_ARGS__, ) }; \
          _Static_assert(nd_indices, "a number is not an index; write ND_AT(1)"); }                \
        ND_DETAIL_SPLIT_##count(ND_DETAIL_WITH_INDICES, function, Type, __VA_ARGS__, )             \
    })
#define ND_DETAIL_KEYWORDS_CALL(function, Type, ...)                                               \
    __extension__({                                                                                \
        { enum { nd_named = ND_DETAIL_ARE_KEYWORDS(, , , __VA_ARGS__, ) };                         \
          _Static_assert(nd_named, "an optional argument needs its keyword, as in .axis = 1"); }   \
        ND_DETAIL_WITH_KEYWORDS(function, Type, (), __VA_ARGS__)                                   \
    })

/* A program's own macro, such as an assertion, may quote a few calls after they are expanded. That
 * passes the 4095 characters that ISO C promises, though gcc and clang have no such limit. */
#pragma GCC diagnostic ignored "-Woverlength-strings"

#if !defined(__clang__) && __GNUC__ < 12
/* These misplace a pragma that is in a macro's argument, so the whole file must do without. */
#pragma GCC diagnostic ignored "-Woverride-init"
#pragma GCC diagnostic ignored "-Woverride-init-side-effects"
#pragma GCC diagnostic ignored "-Wmissing-braces"
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#define ND_DETAIL_CHECKED_CALL(probe, call) call;
#else
/* The probe is an initialiser in which missing braces mean that a number stands where a list or an
 * index must. C would take the 1 of `.pad = 1` for the number of axes. */
#define ND_DETAIL_CHECKED_CALL(probe, call)                                                        \
    _Pragma("GCC diagnostic push")                                                                 \
    ND_DETAIL_ALLOW_OVERRIDES                                                                      \
    _Pragma("GCC diagnostic ignored \"-Wmissing-field-initializers\"")                             \
    _Pragma("GCC diagnostic push")                                                                 \
    _Pragma("GCC diagnostic ignored \"-Wint-conversion\"")                                         \
    _Pragma("GCC diagnostic error \"-Wmissing-braces\"")                                           \
    (void)sizeof probe;                                                                            \
    _Pragma("GCC diagnostic pop")                                                                  \
    _Pragma("GCC diagnostic ignored \"-Wmissing-braces\"")                                         \
    call;                                                                                          \
    _Pragma("GCC diagnostic pop")
#endif
#endif

#define ND_DETAIL_SPLIT_1(use, f, T, a, ...) use(f, T, (a, ), __VA_ARGS__)
#define ND_DETAIL_SPLIT_2(use, f, T, a, b, ...) use(f, T, (a, b, ), __VA_ARGS__)
#define ND_DETAIL_SPLIT_3(use, f, T, a, b, c, ...) use(f, T, (a, b, c, ), __VA_ARGS__)
#define ND_DETAIL_SPLIT_4(use, f, T, a, b, c, d, ...) use(f, T, (a, b, c, d, ), __VA_ARGS__)
#define ND_DETAIL_SPLIT_5(use, f, T, a, b, c, d, e, ...) use(f, T, (a, b, c, d, e, ), __VA_ARGS__)
#define ND_DETAIL_SPLIT_6(use, f, T, a, b, c, d, e, g, ...) use(f, T, (a, b, c, d, e, g, ), __VA_ARGS__)
#define ND_DETAIL_SPLIT_7(use, f, T, a, b, c, d, e, g, h, ...) use(f, T, (a, b, c, d, e, g, h, ), __VA_ARGS__)
#define ND_DETAIL_UNPACK(...) __VA_ARGS__

/* Without a second literal, gcc blames braces left out here on an enclosing initialiser. */
#define ND_DETAIL_OPTIONS(Type, ...) &(Type){ND_DEFAULTS(Type) __VA_ARGS__} + (int){0}

/* The first default is given again, so that an argument without a keyword lands in the first
 * option, which it likely suits, and draws no message but ours. */
#define ND_DETAIL_FIRST_DEFAULT(Type) ND_DETAIL_FIRST(ND_DETAIL_DEFAULTS_##Type .size = sizeof(Type), )
#define ND_DETAIL_FIRST(...) ND_DETAIL_FIRST_OF(__VA_ARGS__)
#define ND_DETAIL_FIRST_OF(first, ...) first

#define ND_DETAIL_WITH_KEYWORDS(f, T, required, ...)                                               \
    ND_DETAIL_CHECKED_CALL(((T){__VA_ARGS__}),                                                     \
                           (f)(ND_DETAIL_UNPACK required                                           \
                               ND_DETAIL_OPTIONS(T, ND_DETAIL_FIRST_DEFAULT(T), __VA_ARGS__)))
#define ND_DETAIL_WITH_INDICES(f, T, required, ...)                                                \
    ND_DETAIL_CHECKED_CALL(((struct NDDetailIndices){.start = 0, __VA_ARGS__}),                    \
                           (f)(ND_DETAIL_UNPACK required ND_DETAIL_OPTIONS(T, __VA_ARGS__)))

/* C would put the 1 of nd_sum(x, 1) in whichever field comes next, and say nothing. So the text of
 * each optional argument must start as a keyword does: with a dot that no digit follows. A list in
 * bare braces is divided into arguments at its commas, and cannot be judged so. */
#define ND_DETAIL_ARE_KEYWORDS(f, T, required, ...)                                                \
    (1 ND_DETAIL_EACH(ND_DETAIL_AND_IS_KEYWORD, __VA_ARGS__))                                      \
    ND_DETAIL_EACH(ND_DETAIL_OR_IS_IN_BRACES, __VA_ARGS__)
#define ND_DETAIL_ARE_INDICES(f, T, required, ...)                                                 \
    (1 ND_DETAIL_EACH(ND_DETAIL_AND_IS_NO_NUMBER, __VA_ARGS__))                                    \
    ND_DETAIL_EACH(ND_DETAIL_OR_IS_IN_BRACES, __VA_ARGS__)
#define ND_DETAIL_SORTS_BETWEEN(text, first, end)                                                  \
    (__builtin_strcmp(text, first) >= 0 && __builtin_strcmp(text, end) < 0)
#define ND_DETAIL_AND_IS_KEYWORD(text) && ND_DETAIL_SORTS_BETWEEN(text "._", ".A", "/")
#define ND_DETAIL_AND_IS_NO_NUMBER(text)                                                           \
    && !ND_DETAIL_SORTS_BETWEEN(text, "0", ":") && !ND_DETAIL_SORTS_BETWEEN(text, "-", ".")
#define ND_DETAIL_OR_IS_IN_BRACES(text)                                                            \
    || __builtin_strcmp(&(" " text)[sizeof(text) - 1], "}") == 0

/* Applies the test to the text of each argument but the last. */
#define ND_DETAIL_EACH(test, ...)                                                                  \
    ND_DETAIL_JOIN(ND_DETAIL_EACH_,                                                                \
                   ND_DETAIL_PICK(__VA_ARGS__, 20, 19, 18, 17, 16, 15, 14, 13, 12, 11, 10, 9, 8,   \
                                  7, 6, 5, 4, 3, 2, 1, 0, ))(test, __VA_ARGS__)
#define ND_DETAIL_PICK(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, count, ...)  \
    count
#define ND_DETAIL_EACH_0(test, ...)
#define ND_DETAIL_EACH_1(test, a, ...) test(#a) ND_DETAIL_EACH_0(test, __VA_ARGS__)
#define ND_DETAIL_EACH_2(test, a, ...) test(#a) ND_DETAIL_EACH_1(test, __VA_ARGS__)
#define ND_DETAIL_EACH_3(test, a, ...) test(#a) ND_DETAIL_EACH_2(test, __VA_ARGS__)
#define ND_DETAIL_EACH_4(test, a, ...) test(#a) ND_DETAIL_EACH_3(test, __VA_ARGS__)
#define ND_DETAIL_EACH_5(test, a, ...) test(#a) ND_DETAIL_EACH_4(test, __VA_ARGS__)
#define ND_DETAIL_EACH_6(test, a, ...) test(#a) ND_DETAIL_EACH_5(test, __VA_ARGS__)
#define ND_DETAIL_EACH_7(test, a, ...) test(#a) ND_DETAIL_EACH_6(test, __VA_ARGS__)
#define ND_DETAIL_EACH_8(test, a, ...) test(#a) ND_DETAIL_EACH_7(test, __VA_ARGS__)
#define ND_DETAIL_EACH_9(test, a, ...) test(#a) ND_DETAIL_EACH_8(test, __VA_ARGS__)
#define ND_DETAIL_EACH_10(test, a, ...) test(#a) ND_DETAIL_EACH_9(test, __VA_ARGS__)
#define ND_DETAIL_EACH_11(test, a, ...) test(#a) ND_DETAIL_EACH_10(test, __VA_ARGS__)
#define ND_DETAIL_EACH_12(test, a, ...) test(#a) ND_DETAIL_EACH_11(test, __VA_ARGS__)
#define ND_DETAIL_EACH_13(test, a, ...) test(#a) ND_DETAIL_EACH_12(test, __VA_ARGS__)
#define ND_DETAIL_EACH_14(test, a, ...) test(#a) ND_DETAIL_EACH_13(test, __VA_ARGS__)
#define ND_DETAIL_EACH_15(test, a, ...) test(#a) ND_DETAIL_EACH_14(test, __VA_ARGS__)
#define ND_DETAIL_EACH_16(test, a, ...) test(#a) ND_DETAIL_EACH_15(test, __VA_ARGS__)
#define ND_DETAIL_EACH_17(test, a, ...) test(#a) ND_DETAIL_EACH_16(test, __VA_ARGS__)
#define ND_DETAIL_EACH_18(test, a, ...) test(#a) ND_DETAIL_EACH_17(test, __VA_ARGS__)
#define ND_DETAIL_EACH_19(test, a, ...) test(#a) ND_DETAIL_EACH_18(test, __VA_ARGS__)
#define ND_DETAIL_EACH_20(test, a, ...) test(#a) ND_DETAIL_EACH_19(test, __VA_ARGS__)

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

/* For a field that a release adds to an options struct. It then starts beyond the struct's former
 * end, and not in padding, which the library copies from programs that were built before. */
#define ND_DETAIL_ADDED __attribute__((aligned(8)))

#endif
