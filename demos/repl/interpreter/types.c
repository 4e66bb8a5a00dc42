/* The table of what each kind of value offers, and tables of builtins. */
#include "interpreter/interpreter.h"

Type types[KIND_LIMIT];

Value *new_builtin(const Builtin *builtin, Value *self) {
    Value *value = new_value(KIND_BUILTIN);
    value->builtin = builtin;
    return self != NULL ? append(value, self) : value;
}

const Builtin *find_builtin(const Builtin *table, const char *name) {
    for (; table != NULL && table->name != NULL; table++) {
        if (strcmp(table->name, name) == 0) {
            return table;
        }
    }
    return NULL;
}

void add_builtins(Value *dict, const Builtin *table) {
    for (; table != NULL && table->name != NULL; table++) {
        dict_set(dict, new_text(table->name), new_builtin(table, NULL));
    }
}
