/* Executes statements. */
#include "interpreter/interpreter.h"

void echo(Value *value) {
    if (value != NONE) {
        Value *text = repr_of(value);
        fwrite(text->bytes, 1, text->length, stdout);
        putchar('\n');
        dict_set(builtins, new_text("_"), value);
    }
}

static bool start_iteration(const Node *loop, Iterator *iterator, Frame *frame) {
    current_call->location = &loop->location;
    if (loop->kind == NODE_WHILE) {
        return is_true(evaluate(loop->left, frame));
    }
    Value *item = NULL;
    if (iterator_next(iterator, &item)) {
        assign(loop->left, item, frame);
    }
    return item != NULL;
}

static Flow execute_loop(const Node *loop, Frame *frame) {
    Iterator iterator =
        loop->kind == NODE_FOR ? iterate(evaluate(loop->right, frame)) : (Iterator){0};
    size_t mark = pool_mark();
    while (start_iteration(loop, &iterator, frame)) {
        pool_drain(mark);
        Flow flow = execute_block(loop->body, frame);
        if (flow == FLOW_BREAK || flow == FLOW_RETURN) {
            return flow == FLOW_BREAK ? FLOW_NEXT : flow;
        }
    }
    return execute_block(loop->otherwise, frame);
}

typedef struct BlockRun {
    const Node *block;
    Frame *frame;
    Flow flow;
    Value *error;
} BlockRun;

static void run_block(void *state) {
    BlockRun *run = state;
    run->flow = execute_block(run->block, run->frame);
}

/* A failed block may leave large arrays in the pool, so the pool is drained at once. */
static BlockRun try_block(const Node *block, Frame *frame) {
    BlockRun run = {block, frame, FLOW_NEXT, NULL};
    size_t mark = pool_mark();
    run.error = run_protected(run_block, &run);
    if (run.error != NULL) {
        pool_drain_except(mark, run.error);
    }
    return run;
}

static Flow reraise_or_continue(BlockRun run) {
    if (run.error != NULL) {
        raise_value(run.error);
    }
    return run.flow;
}

static Flow execute_with(const Node *node, Frame *frame) {
    Value *manager = evaluate(node->right, frame);
    if (node->left != NULL) {
        assign(node->left, manager, frame);
    }
    ThreadState previous = context_manager_enter(manager);
    BlockRun run = try_block(node->body, frame);
    context_manager_exit(previous);
    return reraise_or_continue(run);
}

static bool catches(Value *error_types, const Value *error) {
    Value *list =
        error_types->kind == KIND_TUPLE ? error_types : append(new_value(KIND_TUPLE), error_types);
    for (size_t item = 0; item < list->count; item++) {
        if (list->items[item]->kind != KIND_ERROR_TYPE) {
            raise_error(ERROR_TYPE, "'except' takes types of errors, not a value of type %s",
                        type_name(list->items[item]));
        }
        if (error_is(error, (ErrorKind)list->items[item]->integer)) {
            return true;
        }
    }
    return false;
}

static Flow execute_try(const Node *node, Frame *frame) {
    BlockRun run = try_block(node->body, frame);
    if (run.error == NULL) {
        return run.flow == FLOW_NEXT ? execute_block(node->otherwise, frame) : run.flow;
    }
    for (const Node *handler = node->items; handler != NULL; handler = handler->next) {
        if (handler->right == NULL || catches(evaluate(handler->right, frame), run.error)) {
            if (handler->left != NULL) {
                assign(handler->left, run.error, frame);
            }
            Frame handling = *frame;
            handling.handling = run.error;
            return execute_block(handler->body, &handling);
        }
    }
    return reraise_or_continue(run);
}

static Flow execute_finally(const Node *node, Frame *frame) {
    BlockRun run = try_block(node->body, frame);
    Flow flow = execute_block(node->otherwise, frame);
    return flow != FLOW_NEXT ? flow : reraise_or_continue(run);
}

static _Noreturn void execute_raise(const Node *node, Frame *frame) {
    Value *error = node->left != NULL ? evaluate(node->left, frame) : frame->handling;
    if (error != NULL && error->kind == KIND_ERROR_TYPE) {
        error = new_error((ErrorKind)error->integer, new_text(""));
    }
    if (error == NULL || error->kind != KIND_ERROR) {
        raise_error(ERROR_TYPE, "'raise' needs an error, such as ValueError('why')");
    }
    raise_value(error);
}

static void execute_assert(const Node *node, Frame *frame) {
    if (!is_true(evaluate(node->left, frame))) {
        Value *message = node->right != NULL ? str_of(evaluate(node->right, frame)) : new_text("");
        current_call->location = &node->location;
        raise_value(new_error(ERROR_ASSERTION, message));
    }
}

static void execute_import(const Node *node, Frame *frame) {
    Value *module = import_module(node->value->bytes);
    if (node->right == NULL) {
        assign(node->left, module, frame);
    } else if (node->right->kind == NODE_STAR) {
        dict_update(globals, module->items[0]);
    } else {
        assign(node->left, import_member(module, node->right->value), frame);
    }
}

static void execute_simple(const Node *node, Frame *frame) {
    if (node->kind == NODE_EXPRESSION) {
        Value *value = evaluate(node->left, frame);
        echo(frame->echoes ? value : NONE);
    } else if (node->kind == NODE_ASSIGN) {
        Value *value = evaluate(node->right, frame);
        for (const Node *target = node->items; target != NULL; target = target->next) {
            assign(target, value, frame);
        }
    } else if (node->kind == NODE_AUGMENTED_ASSIGN) {
        augmented_assign(node, frame);
    } else if (node->kind == NODE_DELETE) {
        assign(node->left, NULL, frame);
    } else if (node->kind == NODE_ASSERT) {
        execute_assert(node, frame);
    } else if (node->kind == NODE_IMPORT) {
        execute_import(node, frame);
    } else if (node->kind == NODE_MAGIC_COMMAND) {
        run_magic_command(node, frame);
    }
}

static Flow execute(const Node *node, Frame *frame) {
    switch (node->kind) {
    case NODE_IF:
        return execute_block(is_true(evaluate(node->left, frame)) ? node->body : node->otherwise,
                             frame);
    case NODE_WHILE:
    case NODE_FOR:
        return execute_loop(node, frame);
    case NODE_BREAK:
        return FLOW_BREAK;
    case NODE_CONTINUE:
        return FLOW_CONTINUE;
    case NODE_RETURN:
        cell_set(frame->result, node->left != NULL ? evaluate(node->left, frame) : NONE);
        return FLOW_RETURN;
    case NODE_WITH:
        return execute_with(node, frame);
    case NODE_TRY:
        return execute_try(node, frame);
    case NODE_FINALLY:
        return execute_finally(node, frame);
    case NODE_RAISE:
        execute_raise(node, frame);
    default:
        execute_simple(node, frame);
        return FLOW_NEXT;
    }
}

Flow execute_block(const Node *statements, Frame *frame) {
    size_t mark = pool_mark();
    Flow flow = FLOW_NEXT;
    for (const Node *node = statements; node != NULL && flow == FLOW_NEXT; node = node->next) {
        current_call->location = &node->location;
        check_stack();
        check_interrupt();
        flow = execute(node, frame);
        pool_drain(mark);
        collect_garbage_if_due();
    }
    return flow;
}
