/* The ways in which a process ends, and the last flush before each. */
#include "recorder.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

extern void *__dso_handle __attribute__((visibility("hidden")));
extern int __cxa_thread_atexit_impl(void (*function)(void *), void *argument, void *library) __attribute__((weak));

/* Not through stdio, whose lock the program may hold. */
void say(const char *level, const char *format, ...) {
    char line[PATH_MAX + 512];
    va_list arguments;
    va_start(arguments, format);
    int start = sprintf(line, "dumpview: %s: ", level);
    vsnprintf(line + start, sizeof line - start - 1, format, arguments);
    va_end(arguments);
    strcat(line, "\n");
    if (write(STDERR_FILENO, line, strlen(line)) < 0) return;
}

void before_ending(Ending ending) {
    static int gave_up;
    if (!subscription_is_ours() || LOAD(gave_up)) return;
    int before = errno;
    if (!threads_finish(ending) && ending >= VANISHING) {
        say("error", "msPTI did not hand over the last records of process %d in time", (int)getpid());
        STORE(gave_up, ending >= EXITING);
    }
    errno = before;
}

static void at_exit(void *unused) { before_ending(EXITING); }

static void at_quick_exit_of_process(void) { before_ending(VANISHING); }

static void at_end_of_main_thread(void *unused) { threads_exit_after_the_last(); }

__attribute__((destructor)) static void after_exit_handlers(void) { before_ending(UNLOADING); }

/* The main thread's C++ destructors run before any exit handler, on a return from main and on its call of exit.
 * The destructor of a key runs only on pthread_exit. */
void watch_exit(void) {
    static __thread int watching;
    pthread_key_t key;
    if (syscall(SYS_gettid) != getpid() || EXCHANGE(watching, 1)) return;
    if (__cxa_thread_atexit_impl) __cxa_thread_atexit_impl(at_exit, NULL, &__dso_handle);
    if (!pthread_key_create(&key, at_end_of_main_thread)) pthread_setspecific(key, &watching);
    at_quick_exit(at_quick_exit_of_process);
}

static void leave(int status, void *unused) {
    fflush(NULL);
    _exit(status);
}

/* For a forked child, if the recorder is not preloaded. msPTI's destructors would wait for threads that it lacks. */
void leave_early_at_exit(void) { on_exit(leave, NULL); }

/* After the last flush, the signal does what it would have done. */
static void signalled(int number) {
    int before = errno, asked_to_end = number == SIGINT || number == SIGTERM || number == SIGHUP;
    struct sigaction now;
    before_ending(asked_to_end || number == SIGABRT ? SIGNALLED : CRASHING);
    /* A handler that the program set later may call the one before it, and does not expect that to be the end. */
    if (!asked_to_end || sigaction(number, NULL, &now) || now.sa_handler == signalled) {
        signal(number, SIG_DFL);
        pthread_kill(pthread_self(), number);
    }
    errno = before;
}

static void watch(int number) {
    struct sigaction before, ours = {.sa_handler = signalled, .sa_flags = SA_ONSTACK | SA_RESTART};
    if (!sigaction(number, NULL, &before) && before.sa_handler == SIG_DFL) sigaction(number, &ours, NULL);
}

/* Only signals that the program leaves alone, and only once there is something to lose. Python, for one, sets no
 * handler for SIGINT if it finds one when it starts. */
void watch_signals(void) {
    static const int crashes[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE};
    watch(SIGTERM);
    watch(SIGINT);
    watch(SIGHUP);
    watch(SIGABRT);
    if (!plan.function_count) return;
    for (size_t n = 0; n < sizeof crashes / sizeof *crashes; n++) watch(crashes[n]);
}
