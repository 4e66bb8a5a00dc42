/* What `with` does to an autograd mode or to a context. */
#include "interpreter/interpreter.h"

ThreadState context_manager_enter(Value *manager) {
    if (manager->kind == KIND_CONTEXT) {
        return (ThreadState){.is_context = true, .ctx = nd_context_begin(manager->ctx)};
    }
    if (manager->kind != KIND_MODE) {
        raise_error(ERROR_TYPE, "'with' takes autograd.record() and its like, or a context; not %s",
                    repr_of(manager)->bytes);
    }
    return (ThreadState){.mode = nd_mode_begin(flag_or(manager->items[0], nd_is_recording()),
                                               is_true(manager->items[1]))};
}

void context_manager_exit(ThreadState previous) {
    if (previous.is_context) {
        nd_context_end(previous.ctx);
    } else {
        nd_mode_end(previous.mode);
    }
}
