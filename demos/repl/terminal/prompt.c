/* The loop at the prompt: gathers lines until they are whole statements, and runs those. */
#include "terminal/terminal.h"

typedef struct Session {
    Value *pending; /* the lines so far */
    int inputs_run;
    bool is_in_transcript; /* pasted with its prompts, so other lines are its output */
    bool is_closed;        /* no more lines can belong to what is pending */
    bool has_ended;
} Session;

static void clear_pending(Session *session) {
    session->pending->length = 0;
    session->pending->bytes[0] = '\0';
}

static bool is_blank(const char *line) {
    return line[strspn(line, " \t\n")] == '\0';
}

/* The code on a line, or NULL if it is a transcript's output. */
static const char *code_of(Session *session, const char *line) {
    size_t prompt = prompt_length(line, ">>>");
    session->is_in_transcript = session->is_in_transcript || prompt > 0;
    if (prompt == 0 && session->pending->length > 0) {
        prompt = prompt_length(line, "...");
    }
    return prompt > 0 || !session->is_in_transcript ? line + prompt : NULL;
}

/* An empty line ends a block, but not in the middle of a paste. */
static void read_line(Session *session) {
    Value *line = NULL;
    ReadStatus status = editor_read(session->pending->length > 0 ? "... " : ">>> ", &line);
    session->has_ended = status == READ_END;
    session->is_closed = status != READ_LINE;
    if (status != READ_LINE) {
        puts(status == READ_INTERRUPT ? "\nKeyboardInterrupt" : "");
        session->is_in_transcript = false;
        clear_pending(session);
        return;
    }
    const char *code = code_of(session, line->bytes);
    bool is_pasting = editor_has_more();
    session->is_closed = !is_pasting && (code == NULL || is_blank(code));
    session->is_in_transcript = session->is_in_transcript && is_pasting;
    if (code != NULL && (session->pending->length > 0 || !is_blank(code))) {
        add_repeated(session->pending, code, 1);
    }
}

static void read_and_run(void *state) {
    Session *session = state;
    read_line(session);
    if (session->pending->length == 0) {
        return;
    }
    const char *name = new_formatted("<input %d>", session->inputs_run + 1)->bytes;
    const Source *source = compile(name, session->pending->bytes, session->pending->length);
    if (!source->ends_in_block || session->is_closed) {
        clear_pending(session);
        session->inputs_run++;
        execute_block(source->statements, &(Frame){.echoes = true});
    }
}

/* An empty line ends an unfinished block, but not an open bracket or string. */
static bool wants_more(const Session *session, const Value *error) {
    return error_is(error, ERROR_UNCLOSED) ||
           (error_is(error, ERROR_UNFINISHED) && !session->is_closed);
}

static void print_banner(void *unused) {
    (void)unused;
    printf("ndrepl %s. help() explains, and Ctrl-D leaves.\n", nd_version());
    print_devices();
}

int run_prompt(void) {
    if (!editor_open()) {
        fputs("ndrepl: the terminal cannot be used\n", stderr);
        return 1;
    }
    Session session = {.pending = new_text("")};
    size_t mark = pool_mark();
    Value *error = run_protected(print_banner, NULL);
    while (!session.has_ended && (error == NULL || !error_is(error, ERROR_EXIT))) {
        if (error != NULL && !wants_more(&session, error)) {
            report_error(error);
            clear_pending(&session);
        }
        pool_drain(mark);
        error = run_protected(read_and_run, &session);
    }
    editor_close();
    return error != NULL ? exit_status_for(error) : 0;
}
