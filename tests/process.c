/* Helpers for tests that start processes, or look at their own. */
#include "support.h"

#include <dirent.h>
#include <malloc.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

int run_in_child(void (*function)(void *), void *argument) {
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        function(argument);
        exit(0);
    }
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) != child) {
        return 255;
    }
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

void *shared_with_children(size_t bytes) {
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    REQUIRE(memory != MAP_FAILED, "cannot share memory");
    return memory;
}

size_t heap_bytes(void) {
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

int count_open_files(void) {
    DIR *folder = opendir("/proc/self/fd");
    REQUIRE(folder != NULL, "cannot list the open files");
    int count = 0;
    while (readdir(folder) != NULL) {
        count++;
    }
    closedir(folder);
    return count;
}

const char *capture_standard_error(void) {
    static char text[1024];
    static FILE *file;
    if (file == NULL) {
        file = tmpfile();
        REQUIRE(file != NULL && dup2(fileno(file), STDERR_FILENO) >= 0, "cannot capture");
    }
    ssize_t length = pread(fileno(file), text, sizeof text - 1, 0);
    text[length > 0 ? length : 0] = '\0';
    return text;
}
