/* Reads lines from a terminal. Input passes through a buffer of our own, so that what arrived
 * in one burst can be told from what was typed. */
#include "syntax/utf8.h"
#include "terminal/terminal.h"

#include <errno.h>
#include <histedit.h>
#include <locale.h>
#include <poll.h>
#include <unistd.h>
#include <wchar.h>

enum {
    HISTORY_LINES = 2000,
    PASTE_GAP_MS = 15, /* a terminal sends a long paste in pieces */
    MAX_KEY_BYTES = 8, /* bytes in an escape sequence */
    INTERRUPT_POLL_MS = 100,
    PAGE_WIDTH = 80
};

static EditLine *editor;
static History *lines;
static Value *history_path;
static const char *current_prompt;

static struct {
    char bytes[1 << 20];
    size_t next;
    size_t count;
    wchar_t last;
} input;

static bool can_read_within(int milliseconds) {
    return poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, milliseconds) > 0;
}

/* A paste is read whole, since between lines the terminal would echo and alter the rest. */
static void read_burst(void) {
    input.next = 0;
    input.count = 0;
    input.last = 0;
    ssize_t count = 0;
    do {
        count = read(STDIN_FILENO, input.bytes + input.count, sizeof input.bytes - input.count);
        input.count += count > 0 ? (size_t)count : 0;
    } while (count > 0 && input.count > MAX_KEY_BYTES && can_read_within(PASTE_GAP_MS));
}

/* Returns 1 if there is input, 0 at its end, and -1 after Ctrl-C. It polls, since Ctrl-C may go to
 * one of the library's threads. */
static int fill_input(void) {
    while (!was_interrupted && input.next == input.count) {
        if (can_read_within(INTERRUPT_POLL_MS)) {
            read_burst();
            return input.count > 0;
        }
    }
    errno = EINTR;
    return was_interrupted ? -1 : 1;
}

/* libedit has the terminal swap the two characters of a CRLF, so either order is one line break. */
static bool is_ignored(wchar_t character) {
    bool is_break = character == L'\n' || character == L'\r';
    bool ends_pair = is_break && character + input.last == L'\n' + L'\r';
    input.last = ends_pair ? 0 : character;
    return ends_pair || character == 0xFEFF;
}

/* Bytes that are not text become a character that the lexer will refuse. */
static int read_character(EditLine *unused, wchar_t *character) {
    (void)unused;
    mbstate_t state = {0};
    for (;;) {
        int status = fill_input();
        if (status <= 0) {
            return status;
        }
        size_t size = mbrtowc(character, &input.bytes[input.next++], 1, &state);
        if (size == (size_t)-1) {
            *character = 0xFFFD;
        }
        if (size != (size_t)-2 && !is_ignored(*character)) {
            return 1;
        }
    }
}

bool editor_has_more(void) {
    bool is_half_a_break =
        input.next + 1 == input.count && input.bytes[input.next] + input.last == L'\n' + L'\r';
    input.next += is_half_a_break;
    return input.next < input.count ||
           (input.count == sizeof input.bytes && can_read_within(PASTE_GAP_MS));
}

static void list_choices(const Value *choices) {
    size_t width = 0;
    for (size_t item = 0; item < choices->count; item++) {
        width = choices->items[item]->length > width ? choices->items[item]->length : width;
    }
    size_t columns = width + 2 < PAGE_WIDTH ? PAGE_WIDTH / (width + 2) : 1;
    for (size_t item = 0; item < choices->count; item++) {
        printf("%s%-*s", item % columns == 0 ? "\n" : "  ", (int)width,
               choices->items[item]->bytes);
    }
    putchar('\n');
}

static void complete_word(void *action) {
    const LineInfo *info = el_line(editor);
    const Value *line = new_string(info->buffer, (size_t)(info->cursor - info->buffer));
    size_t typed = 0;
    const Value *choices = completions(line->bytes, line->length, &typed);
    if (choices->count == 0) {
        return;
    }
    const char *first = choices->items[0]->bytes;
    const char *last = choices->items[choices->count - 1]->bytes;
    size_t shared = typed;
    while (first[shared] != '\0' &&
           strncmp(first + shared, last + shared, utf8_character_size(first + shared)) == 0) {
        shared += utf8_character_size(first + shared);
    }
    if (shared > typed) {
        el_insertstr(editor, new_string(first + typed, shared - typed)->bytes);
    } else if (choices->count > 1) {
        list_choices(choices);
    }
    *(unsigned char *)action = shared > typed || choices->count == 1 ? CC_REFRESH : CC_REDISPLAY;
}

/* A tab that is pasted is kept, and one that is typed before any word indents. */
static unsigned char handle_tab(EditLine *unused, int key) {
    (void)unused;
    (void)key;
    const LineInfo *info = el_line(editor);
    bool is_pasted = input.next < input.count;
    if (is_pasted || info->buffer + strspn(info->buffer, " \t") >= info->cursor) {
        el_insertstr(editor, is_pasted ? "\t" : "    ");
        return CC_REFRESH;
    }
    unsigned char action = CC_REFRESH_BEEP;
    run_protected(complete_word, &action);
    return action;
}

static const char *give_prompt(EditLine *unused) {
    (void)unused;
    return current_prompt;
}

/* NDREPL_HISTORY names the file; empty, it turns the history off. */
static Value *find_history(void) {
    const char *chosen = getenv("NDREPL_HISTORY");
    const char *home = getenv("HOME");
    if (chosen != NULL || home == NULL) {
        return new_text(chosen != NULL ? chosen : "");
    }
    return new_formatted("%s/.ndrepl_history", home);
}

bool editor_open(void) {
    /* Sources are UTF-8 whatever the locale says. */
    if (setlocale(LC_CTYPE, "C.UTF-8") == NULL) {
        setlocale(LC_CTYPE, "");
    }
    editor = el_init("ndrepl", stdin, stdout, stderr);
    lines = history_init();
    if (editor == NULL || lines == NULL) {
        return false;
    }
    HistEvent event;
    history_path = retain(find_history());
    history(lines, &event, H_SETSIZE, HISTORY_LINES);
    history(lines, &event, H_SETUNIQUE, 1);
    history(lines, &event, H_LOAD, history_path->bytes);
    el_set(editor, EL_EDITOR, "emacs");
    el_set(editor, EL_HIST, history, lines);
    el_set(editor, EL_PROMPT, give_prompt);
    el_set(editor, EL_GETCFN, read_character);
    el_set(editor, EL_ADDFN, "complete", "Completes a name", handle_tab);
    el_set(editor, EL_BIND, "^I", "complete", NULL);
    el_set(editor, EL_BIND, "^R", "em-inc-search-prev", NULL);
    el_source(editor, NULL);
    return true;
}

void editor_close(void) {
    history_end(lines);
    el_end(editor);
}

/* The history is saved at once, so that it survives if the shell is killed. */
static void remember(const Value *line) {
    HistEvent event;
    if (line->bytes[strspn(line->bytes, " \t\n")] != '\0') {
        history(lines, &event, H_ENTER, new_string(line->bytes, line->length - 1)->bytes);
    }
    if (input.next == input.count) {
        history(lines, &event, H_SAVE, history_path->bytes);
    }
}

ReadStatus editor_read(const char *prompt, Value **line) {
    current_prompt = prompt;
    fflush(stdout);
    el_resize(editor);
    /* The terminal is set up before the prompt shows, so that the reply is not echoed twice. */
    el_set(editor, EL_PREP_TERM, 1);
    int count = 0;
    const char *text = el_gets(editor, &count);
    if (was_interrupted) {
        was_interrupted = 0;
        input.next = input.count;
        el_reset(editor);
        return READ_INTERRUPT;
    }
    if (text == NULL || count <= 0) {
        return READ_END;
    }
    *line = add_bytes(new_string(text, strcspn(text, "\r\n")), "\n", 1);
    remember(*line);
    return READ_LINE;
}
