/* What belongs to the program stays as it was, whatever a driver does as it starts and compiles. */
#include "support.h"

#include "engine/thread.h"
#include <fenv.h>
#include <locale.h>
#include <stdio.h>
#include <unistd.h>

static void ignore(int signal) {
    (void)signal;
}

static void work_on_the_device(void) {
    ND_CONTEXT(test_context());
    NDArray *ones = nd_ones(ND_SHAPE(20, 20));
    nd_save_array(scratch_path("table.csv"), nd_log(nd_dot(ones, ones)));
    ck_assert_int_eq(nd_size(nd_load_array(scratch_path("table.csv"))), 400);
}

TEST(signal_handlers_stay_the_programs_own, EACH_DEVICE | WITH_CPU_AS_DEFAULT) {
    const int handled[] = {SIGINT, SIGTERM, SIGUSR1, SIGFPE, SIGPIPE};
    for (size_t item = 0; item < sizeof handled / sizeof *handled; item++) {
        sigaction(handled[item], &(struct sigaction){.sa_handler = ignore}, NULL);
    }
    struct sigaction before[NSIG] = {0};
    struct sigaction after[NSIG] = {0};
    stack_t stacks[2];
    sigset_t masks[2];
    for (int pass = 0; pass < 2; pass++) {
        for (int signal = 1; signal < NSIG; signal++) {
            sigaction(signal, NULL, pass == 0 ? &before[signal] : &after[signal]);
        }
        sigaltstack(NULL, &stacks[pass]);
        pthread_sigmask(SIG_BLOCK, NULL, &masks[pass]);
        work_on_the_device();
    }
    for (int signal = 1; signal < SIGRTMIN - 2; signal++) {
        REQUIRE(after[signal].sa_handler == before[signal].sa_handler, "signal %d was taken",
                signal);
        ck_assert_int_eq(sigismember(&masks[1], signal), sigismember(&masks[0], signal));
    }
    ck_assert_int_eq(stacks[1].ss_flags, stacks[0].ss_flags);
}

/* If any other thread let it in, this signal would end the process. */
TEST(no_thread_of_the_library_or_a_driver_takes_a_signal, EACH_DEVICE | WITH_CPU_AS_DEFAULT) {
    work_on_the_device();
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGUSR2);
    pthread_sigmask(SIG_BLOCK, &wanted, NULL);
    kill(getpid(), SIGUSR2);
    int signal = 0;
    ck_assert(sigwait(&wanted, &signal) == 0 && signal == SIGUSR2);
}

TEST(the_locale_the_rounding_and_standard_output_are_left_alone,
     EACH_DEVICE | WITH_CPU_AS_DEFAULT) {
    ck_assert(freopen(scratch_path("output"), "w", stdout) != NULL);
    setlocale(LC_CTYPE, "C.UTF-8");
    char locale[512];
    snprintf(locale, sizeof locale, "%s", setlocale(LC_ALL, NULL));
    fesetround(FE_UPWARD);
    uint64_t mode = thread_float_mode();
    work_on_the_device();
    ck_assert(fegetround() == FE_UPWARD && thread_float_mode() == mode);
    ck_assert_str_eq(setlocale(LC_ALL, NULL), locale);
    ck_assert(uselocale(NULL) == LC_GLOBAL_LOCALE);
    ck_assert(fflush(stdout) == 0 && lseek(STDOUT_FILENO, 0, SEEK_END) == 0);
}
