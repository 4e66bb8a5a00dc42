/* Loads, uses and unloads a plugin, from threads that end and from the one that exits. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static void *load_and_run(void *path) {
    void *plugin = dlopen(path, RTLD_NOW);
    int (*run)(void) = NULL;
    *(void **)&run = plugin != NULL ? dlsym(plugin, "run_plugin") : NULL;
    if (run == NULL || run() != 0) {
        fprintf(stderr, "%s\n", run == NULL ? dlerror() : "the plugin failed");
        exit(1);
    }
    return plugin;
}

int main(int argc, char **argv) {
    if (argc != 2) {
        return 2;
    }
    for (int round = 0; round < 3; round++) {
        pthread_t thread;
        void *plugin = NULL;
        if (pthread_create(&thread, NULL, load_and_run, argv[1]) != 0 ||
            pthread_join(thread, &plugin) != 0 || dlclose(plugin) != 0) {
            return 1;
        }
    }
    return dlclose(load_and_run(argv[1]));
}
