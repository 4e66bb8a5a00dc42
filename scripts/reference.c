/* Writes what the registry says of every operator. `reference` gives the manual's page, and
 * `reference c` and `reference python` a program that prints the result of each example. */
#include <ndarray.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    MOST_OPERATORS = 1024,
    LONGEST_EXAMPLE = 256
};

static const NDOperatorInfo *operators[MOST_OPERATORS];
static size_t operator_count;

static int compare_names(const void *left, const void *right) {
    return strcasecmp((*(const NDOperatorInfo *const *)left)->name,
                      (*(const NDOperatorInfo *const *)right)->name);
}

static void list_operators(void) {
    while (operator_count < MOST_OPERATORS && nd_operator_at((int)operator_count) != NULL) {
        operators[operator_count] = nd_operator_at((int)operator_count);
        operator_count++;
    }
    qsort(operators, operator_count, sizeof(const NDOperatorInfo *), compare_names);
}

/* The text lasts until the next call. */
static const char *example(const NDOperatorInfo *info, NDLanguage language) {
    static char text[LONGEST_EXAMPLE];
    nd_operator_example(info, language, text, sizeof text);
    return text;
}

static void print_escaped(const char *text) {
    for (; *text != '\0'; text++) {
        printf("%s%c", strchr("|*[<", *text) != NULL ? "\\" : "", *text);
    }
}

/* As `a`, `b`. */
static void print_words(const char *words) {
    while (*words != '\0') {
        int length = (int)strcspn(words, " ");
        printf("`%.*s`%s", length, words, words[length] != '\0' ? ", " : "");
        words += length + (words[length] != '\0');
    }
}

static void print_row(const NDOperatorInfo *info) {
    printf("| `%s` | `%s` | ", info->name, example(info, ND_LANGUAGE_C));
    print_escaped(info->help);
    printf(" | ");
    print_words(info->aliases);
    printf(" |\n");
}

static void print_keyword(const NDParameterInfo *keyword) {
    printf("| `%s` | %s | ", keyword->name,
           keyword->default_text != NULL ? keyword->default_text : "required");
    print_escaped(keyword->help);
    if (keyword->choices != NULL) {
        printf(" One of ");
        print_words(keyword->choices);
        printf(".");
    }
    printf(" |\n");
}

static void print_section(const NDOperatorInfo *info) {
    printf("\n### %s\n\n", info->name);
    print_escaped(info->help);
    const char *const lists[][2] = {{"Arrays", info->inputs}, {"Also called", info->aliases}};
    for (size_t item = 0; item < 2; item++) {
        if (*lists[item][1] != '\0') {
            printf(" %s: ", lists[item][0]);
            print_words(lists[item][1]);
            printf(".");
        }
    }
    printf("\n\n    %s\n", example(info, ND_LANGUAGE_PYTHON));
    printf("    %s\n\n", example(info, ND_LANGUAGE_C));
    printf("| Keyword | Default | Meaning |\n|---|---|---|\n");
    for (int item = 0; nd_operator_parameter(info, item) != NULL; item++) {
        print_keyword(nd_operator_parameter(info, item));
    }
}

static void print_page(void) {
    printf(
        "# Operators\n\n"
        "`make reference` generates this page from the registry. Names and keywords are those of\n"
        "`nd_invoke` and of MXNet. In C, an operator's main arguments come in order, as its "
        "example\n"
        "shows, and the rest as `.name = value`. Every operator also takes `out`. The examples "
        "use\n\n"
        "```text\n%s```\n\n## Without keywords\n\n"
        "| Name | In C | Result | Also called |\n|---|---|---|---|\n",
        nd_example_setup(ND_LANGUAGE_C));
    for (size_t item = 0; item < operator_count; item++) {
        if (nd_operator_parameter(operators[item], 0) == NULL) {
            print_row(operators[item]);
        }
    }
    printf("\n## With keywords\n");
    for (size_t item = 0; item < operator_count; item++) {
        if (nd_operator_parameter(operators[item], 0) != NULL) {
            print_section(operators[item]);
        }
    }
}

/* C functions whose result is not one array only have to succeed. */
static void print_c_program(void) {
    printf("#include <ndarray.h>\n"
           "#define SHOW(call) _Generic(call, NDArray *: call, default: (call, NULL))\n"
           "int main(void) {\nnd_set_error_handler(nd_exit_on_error, NULL);\n");
    for (size_t item = 0; item < operator_count; item++) {
        printf("{\nND_SCOPE;\n%s(void)x, (void)i, (void)square, (void)image, (void)parts;\n",
               nd_example_setup(ND_LANGUAGE_C));
        printf("NDArray *result = SHOW((%s));\n", example(operators[item], ND_LANGUAGE_C));
        printf("if (result != NULL) {\nputs(\"%s\\n\");\nnd_print(result);\n}\n}\n",
               operators[item]->name);
    }
    printf("}\n");
}

static void print_python_program(void) {
    for (size_t item = 0; item < operator_count; item++) {
        const NDOperatorInfo *info = operators[item];
        printf("%sresult = %s\n", nd_example_setup(ND_LANGUAGE_PYTHON),
               example(info, ND_LANGUAGE_PYTHON));
        printf("if isinstance(result, nd.NDArray) and '%s' not in ('assign', 'allclose'):\n"
               "    print('%s')\n    print(result)\n",
               info->name, info->name);
    }
}

int main(int argc, char **argv) {
    list_operators();
    if (argc == 1) {
        print_page();
    } else if (strcmp(argv[1], "c") == 0) {
        print_c_program();
    } else {
        print_python_program();
    }
    return fflush(stdout) != 0;
}
