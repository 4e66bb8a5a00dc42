/* Whatever a script holds, the shell ends with an error that names the cause. */
#include "repl/shell.h"

#include "base/memory.h"
#include <unistd.h>

static const char *const mistakes[][2] = {
    {"pritn(1)", "NameError: name 'pritn' is not defined; did you mean 'print'?"},
    {"zeros(1)", "did you mean 'nd.zeros'?"},
    {"nd.sigmiod", "did you mean 'sigmoid'?"},
    {"nd.ones(1).shpae", "did you mean 'shape'?"},
    {"nd.ones(1).sum(axes=0)", "did you mean 'axis'?"},
    {"{'weight': 1}['wieght']", "KeyError: 'wieght'; did you mean 'weight'?"},
    {"import mxnte", "did you mean 'mxnet'?"},
    {"%tpae y", "did you mean 'tape'?"},
    {"class A: pass", "classes are outside"},
    {"def f(): yield 1", "generators are outside"},
    {"(x for x in [])", "generators are outside"},
    {"import os", "the module 'os' is outside"},
    {"from mxnet import gluon", "it is outside"},
    {"x = (1,\n2", "<stdin>:1:\n    x = (1,\n        ^\nSyntaxError: this '(' is never closed"},
    {"if 1:\n    x = 1\n  y = 2", "matches no outer block"},
    {"def f():\n    return 1 / 0\n\nf()",
     "<stdin>:4:\n    f()\n<stdin>:2, in f:\n    return 1 / 0\nZero"},
    {"x = 1\ndef f(): x += 1\nf()", "local variable 'x' has no value"},
    {"nd.ones(2) + nd.ones(3)", "MXNetError: add: shapes (2,) and (3,) do not broadcast"},
    {"nd.ones(1).backward()", "compute it under autograd.record()"},
    {"y = nd.ones(2)[nd.array([5])]\ny.asnumpy()", "<stdin>:1)"},
    {"nd.array([[1], [2, 3]])", "differ in length along axis 1"},
    {"if nd.ones(2): pass", "ambiguous"},
    {"plot([math.nan])", "no finite value"},
    {"imshow(nd.ones(3))", "rows and columns"},
    {"def f(): f()\nf()", "RecursionError"},
    {"f = lambda: sorted([1], key=lambda x: f())\nf()", "RecursionError"},
    {"x = []\nfor i in range(300000): x = [x]\nprint(x)", "nested too deeply"},
    {"9223372036854775807 + 1", "OverflowError"},
    {"9223372036854775808", "OverflowError"},
    {"3 ** 10 ** 18", "OverflowError"},
    {"1 << 10 ** 18", "OverflowError"},
    {"(-9223372036854775807 - 1) // -1", "OverflowError"},
    {"abs(-9223372036854775807 - 1)", "OverflowError"},
    {"l = train.loader(nd.ones(2), 1)\nfor a in l:\n  for b in l: pass", "another loop"},
    {"int(1e19)", "OverflowError"},
    {"[0] * 10 ** 12", "MemoryError"},
    {"'ab' * 2 ** 62", "MemoryError"},
    {"list(range(10 ** 12))", "MemoryError"},
    {"x = 'caf\xE9'", "byte 0xe9 is not UTF-8"},
    {"\xFF\xFEx", "UTF-16"},
    {"x = \xE2\x80\x9Cq\xE2\x80\x9D", "invalid character"},
    {"\033[2J", "    ?[2J"},
};

REPEATED_TEST(a_mistake_is_explained, ON_HOST, COUNT_OF(mistakes)) {
    CHECK_OUTCOME(run_code(mistakes[test_repeat()][0]), 1, mistakes[test_repeat()][1]);
}

static const char *const repeated[][2] = {
    {"(", "nested brackets"},         {"[", "nested brackets"},       {"-", "nested too deeply"},
    {"not ", "nested too deeply"},    {"1+", "nested too deeply"},    {"2**", "nested too deeply"},
    {"lambda:", "nested too deeply"}, {"%time ", "nested too deeply"}};

REPEATED_TEST(endless_nesting_is_refused, ON_HOST, COUNT_OF(repeated)) {
    const size_t times = 400000;
    const char *piece = repeated[test_repeat()][0];
    size_t length = times * strlen(piece);
    char *code = malloc(length + 1);
    for (size_t item = 0; item < length; item++) {
        code[item] = piece[item % strlen(piece)];
    }
    code[length] = '1';
    CHECK_OUTCOME(run_shell(ARGUMENTS("-"), code, length + 1), 1, repeated[test_repeat()][1]);
    free(code);
}

static void check_ends_cleanly(const char *code, size_t length) {
    Outcome outcome = run_shell(ARGUMENTS("-"), code, length);
    bool is_explained = outcome.status == 1 && strstr(outcome.output, "Error: ") != NULL &&
                        strstr(outcome.output, "Sanitizer") == NULL;
    REQUIRE(outcome.status == 0 || is_explained, "%.*s\ngave %d and %.1500s", (int)length, code,
            outcome.status, outcome.output);
}

TEST(arbitrary_bytes_and_tokens_never_crash_it, ON_HOST) {
    static const char *const tokens[] = {
        "x", "nd", ".",  "ones", "(",     ")",    "[",    "]",       "{",     "}",
        ",", ":",  "=",  "1",    "-",     "*",    "%",    "'",       "f'",    "\\",
        "!", " ",  "\n", "if ",  " for ", " in ", "def ", "lambda ", "\"\"\""};
    Random random = {4};
    for (int trial = 0; trial < 40; trial++) {
        char code[256] = "";
        size_t length = 0;
        for (int count = random_below(&random, 12); count >= 0; count--) {
            const char *token = tokens[random_below(&random, COUNT_OF(tokens))];
            length += (size_t)snprintf(code + length, sizeof code - length, "%s", token);
            if (trial % 4 == 0) {
                code[length++] = (char)random_below(&random, 256);
            }
        }
        check_ends_cleanly(code, length);
    }
}

/* One process tries them all, so this also shows that no error harms the next call. */
TEST(every_function_survives_every_kind_of_argument, ON_HOST) {
    const char *code =
        "x = nd.ones((2, 2))\n"
        "values = [None, -1, 2, 2**62, 0.5, '', '%s{', [], [1, None], (2, 2), {1: 2}, x, "
        "x.asnumpy(),"
        " cpu(), len, int]\n"
        "owners = [nd, nd.random, autograd, math, np, x, 'a b', [1, 2], {1: 2}]\n"
        "functions = [getattr(owner, name) for owner in owners for name in dir(owner)]\n"
        "functions += [abs, round, sum, min, sorted, zip, enumerate, int, float, dict, range,"
        " format, chr, ord, isinstance, divmod, pow, lambda a, b: a[b], lambda a, b: a % b]\n"
        "calls = 0\n"
        "for f in functions:\n"
        "  for n, a in enumerate(values):\n"
        "    for arguments in ([a], [x, a], [a, values[(n * 7 + calls) % len(values)]]):\n"
        "      calls += 1\n"
        "      try: repr(f(*arguments))\n"
        "      except Exception: pass\n"
        "print(calls > 20000, (nd.ones(2) * 2).sum().asscalar())";
    ck_assert_int_eq(chdir(scratch_path("")), 0); /* one of the calls saves a file */
    CHECK_OUTCOME(run_code(code), 0, "True 4.0");
}
