/* The prompt, driven through a pseudo-terminal. */
#include "repl/shell.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PATIENCE_MS = 60000 /* only a failing test waits this long */
};

typedef struct Terminal {
    int master;
    pid_t child;
    char screen[1 << 16]; /* without carriage returns */
    size_t length;
    size_t seen;
} Terminal;

static Terminal terminal;

/* Reads until the text appears after whatever was last waited for. */
static void wait_for(const char *text) {
    while (strstr(terminal.screen + terminal.seen, text) == NULL) {
        char byte = 0;
        bool arrived = poll(&(struct pollfd){terminal.master, POLLIN, 0}, 1, PATIENCE_MS) > 0 &&
                       read(terminal.master, &byte, 1) == 1;
        REQUIRE(arrived && terminal.length + 1 < sizeof terminal.screen, "'%s' is not in:\n%.1500s",
                text, terminal.screen + terminal.seen);
        if (byte != '\r' && byte != '\0') {
            terminal.screen[terminal.length++] = byte;
        }
    }
    terminal.seen = (size_t)(strstr(terminal.screen + terminal.seen, text) - terminal.screen);
    terminal.seen += strlen(text);
}

static void send_keys(const char *keys) {
    REQUIRE(write(terminal.master, keys, strlen(keys)) == (ssize_t)strlen(keys), "cannot type");
}

static void exchange(const char *keys, const char *answer) {
    send_keys(keys);
    wait_for(answer);
}

static void open_terminal(void) {
    terminal = (Terminal){.master = posix_openpt(O_RDWR | O_NOCTTY)};
    REQUIRE(grantpt(terminal.master) == 0 && unlockpt(terminal.master) == 0, "no terminal");
    ioctl(terminal.master, TIOCSWINSZ, &(struct winsize){.ws_row = 40, .ws_col = 120});
    setenv("NDREPL_HISTORY", scratch_path("history"), 1);
    setenv("TERM", "dumb", 1);
    terminal.child = fork();
    if (terminal.child == 0) {
        setsid();
        int own = open(ptsname(terminal.master), O_RDWR);
        close(terminal.master);
        for (int stream = 0; stream < 3; stream++) {
            dup2(own, stream);
        }
        become_shell((const char *const[]){NULL});
    }
    wait_for("cpu(0): ");
    wait_for(">>> ");
}

static void leave_with_control_d(void) {
    send_keys("\x04");
    int status = -1;
    waitpid(terminal.child, &status, 0);
    close(terminal.master);
    ck_assert_int_eq(status, 0);
}

TEST(tab_completes_names_attributes_and_keywords, ON_HOST) {
    open_terminal();
    exchange("weights = nd.ara\t", "nd.arange");
    exchange("(6).reshape(2, 3)\r", "\n>>> ");
    exchange("wei\t", "weights");
    exchange(".arg\t", "argsort");
    wait_for(">>> weights.arg");
    exchange("max(keep\t", "keepdims=");
    exchange("True, axis=1).shape\r", "\n(2, 1)\n>>> ");
    leave_with_control_d();
}

TEST(a_typed_block_ends_at_an_empty_line, ON_HOST) {
    open_terminal();
    exchange("for i in (1,\r", "\n... ");
    exchange("2):\r", "\n... ");
    exchange("\t", "    ");
    exchange("i * 111\r", "\n... ");
    exchange("\r", "\n111\n222\n>>> ");
    leave_with_control_d();
}

TEST(pasted_text_runs_whatever_its_form, ON_HOST) {
    open_terminal();
    exchange("\xEF\xBB\xBF"
             "def f(x):\r\n\ty = x + \\\r\n1\r\n\r\n\treturn y * 100\r\nf(2)\r\n",
             "\n300\n>>> ");
    exchange(">>> for k in (4, 5):\n...     print(f(k))\n...\n500\n600\n>>> f(0) + 1\n101\n",
             "\n101\n");
    wait_for("101\n>>> ");
    ck_assert_ptr_nonnull(strstr(terminal.screen, "\n500\n600\n"));
    ck_assert_ptr_null(strstr(terminal.screen, "Error"));
    exchange("_ + 1\r", "\n102\n>>> ");
    leave_with_control_d();
}

TEST(errors_and_interrupts_keep_the_shell_and_its_variables, ON_HOST) {
    open_terminal();
    exchange("total = 5\r", "\n>>> ");
    exchange("totla + 1\r", "<input 2>:1:\n    totla + 1\nNameError");
    wait_for("did you mean 'total'?\n>>> ");
    exchange("with autograd.record():\r", "\n... ");
    exchange("  print(6 * 7)\r", "\n... ");
    exchange("  while True: total = 8\r", "\n... ");
    exchange("\r", "42\n");
    exchange("\x03", "KeyboardInterrupt\n>>> ");
    exchange("if unfinished:\r", "\n... ");
    exchange("\x03", "KeyboardInterrupt\n>>> ");
    exchange("total in (5, 8), autograd.is_recording()\r", "\n(True, False)\n>>> ");
    leave_with_control_d();
}

TEST(history_lasts_from_one_run_to_the_next, ON_HOST) {
    open_terminal();
    exchange("1234 + 1\r", "\n1235\n>>> ");
    leave_with_control_d();
    open_terminal();
    exchange("\x10\r", "\n1235\n>>> ");
    leave_with_control_d();
}
