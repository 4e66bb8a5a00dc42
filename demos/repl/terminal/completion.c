/* Tab completion. Only dotted names are looked up, so completing never runs the user's code. */
#include "syntax/lexer.h"
#include "terminal/terminal.h"

static size_t word_start(const char *line, size_t end) {
    while (end > 0 && is_name_character(line[end - 1])) {
        end--;
    }
    return end;
}

/* The value of the dotted name that ends there, or NULL. */
static Value *value_before(const char *line, size_t end) {
    check_stack();
    size_t start = word_start(line, end);
    Value *name = new_string(line + start, end - start);
    if (start > 0 && line[start - 1] == '.') {
        Value *owner = value_before(line, start - 1);
        return owner != NULL ? attribute_find(owner, name) : NULL;
    }
    Value *value = dict_get(globals, name);
    return value != NULL ? value : dict_get(builtins, name);
}

/* Adds the keywords of the innermost call whose bracket is still open. */
static void add_call_keywords(Value *names, const char *line, size_t end) {
    for (int depth = 0; end > 0 && depth >= 0;) {
        end--;
        depth += (strchr(")]}", line[end]) != NULL) - (strchr("([{", line[end]) != NULL);
    }
    const Value *callee = line[end] == '(' ? value_before(line, end) : NULL;
    const Signature *signature = callee != NULL ? signature_of(callee) : NULL;
    const Value *parameters = signature != NULL ? parameter_names(signature) : new_value(KIND_LIST);
    bool is_method = signature != NULL && callee->kind != KIND_FUNCTION && callee->count > 0;
    for (size_t item = is_method; item < parameters->count; item++) {
        append(names, new_formatted("%s=", parameters->items[item]->bytes));
    }
}

static Value *candidates(const char *line, size_t start, bool is_empty) {
    if (start > 0 && line[start - 1] == '.') {
        Value *owner = value_before(line, start - 1);
        return owner != NULL ? attribute_names(owner) : new_value(KIND_LIST);
    }
    if (start > 0 && line[start - 1] == '%' && strspn(line, " ") == start - 1) {
        return magic_command_names();
    }
    Value *names = new_value(KIND_LIST);
    add_call_keywords(names, line, start);
    if (is_empty && names->count > 0) {
        return names;
    }
    for (const char *const *keyword = python_keywords; *keyword != NULL; keyword++) {
        append(names, new_text(*keyword));
    }
    return extend(names, visible_names(NULL));
}

Value *completions(const char *line, size_t cursor, size_t *word_length) {
    size_t start = word_start(line, cursor);
    *word_length = cursor - start;
    const Value *names = candidates(line, start, start == cursor);
    Value *matches = new_value(KIND_DICT);
    for (size_t item = 0; item < names->count; item++) {
        if (strncmp(names->items[item]->bytes, line + start, *word_length) == 0) {
            dict_set(matches, names->items[item], NONE);
        }
    }
    Value *list = dict_keys(matches);
    sort_list(list, NULL, false);
    return list;
}
