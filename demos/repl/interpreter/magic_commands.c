/* Finds and runs the commands that start with a percent sign. */
#include "interpreter/interpreter.h"

static const MagicCommand *commands;

void register_magic_commands(const MagicCommand *table) {
    commands = table;
}

Value *magic_command_names(void) {
    Value *names = new_value(KIND_LIST);
    for (const MagicCommand *command = commands; command->name != NULL; command++) {
        append(names, new_text(command->name));
    }
    return names;
}

void run_magic_command(const Node *node, Frame *frame) {
    for (const MagicCommand *command = commands; command->name != NULL; command++) {
        if (text_is(node->value, command->name)) {
            if ((node->body != NULL) != (*command->argument != '\0')) {
                raise_error(ERROR_SYNTAX, "write %%%s%s", command->name, command->argument);
            }
            command->run(node->body, frame);
            return;
        }
    }
    const char *hint = suggestion(node->value->bytes, magic_command_names());
    raise_error(ERROR_SYNTAX, "there is no command %%%s%s", node->value->bytes,
                *hint != '\0' ? hint : "; help() lists them");
}
