/* The functions of the C library that a preloaded recorder stands in front of, to see the process end. */
#include "recorder.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Looked up at the start, since dlsym is safe neither in a signal handler nor after vfork. */
static struct {
    void (*exit)(int), (*_exit)(int);
    __typeof__(kill) *kill;
    __typeof__(raise) *raise;
    __typeof__(execve) *execve, *execvpe;
    __typeof__(fexecve) *fexecve;
    int (*__cxa_atexit)(void (*)(void *), void *, void *);
} next;
#define NEXT(function) (next.function ? next.function : (__typeof__(next.function))dlsym(RTLD_NEXT, #function))
#define LOOK_UP(function) (next.function = dlsym(RTLD_NEXT, #function))

__attribute__((constructor)) static void look_up(void) {
    LOOK_UP(exit), LOOK_UP(_exit), LOOK_UP(kill), LOOK_UP(raise);
    LOOK_UP(execve), LOOK_UP(execvpe), LOOK_UP(fexecve), LOOK_UP(__cxa_atexit);
}

static uintptr_t mspti_start, mspti_end;
int mspti_outlives_exit;

static int note_if_mspti(struct dl_phdr_info *library, size_t size, void *unused) {
    if (!strstr(basename(library->dlpi_name), "libmspti.so")) return 0;
    mspti_start = library->dlpi_addr;
    for (const ElfW(Phdr) *part = library->dlpi_phdr; part < library->dlpi_phdr + library->dlpi_phnum; part++)
        if (part->p_type == PT_LOAD) mspti_end = mspti_start + part->p_vaddr + part->p_memsz; /* they ascend */
    return 1;
}

static void find_mspti(void) { dl_iterate_phdr(note_if_mspti, NULL); }

/* msPTI's static objects are never destroyed. So it still works in the program's exit handlers, and a forked child
 * does not wait for threads that it lacks. */
int __cxa_atexit(void (*function)(void *), void *argument, void *library) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_mspti);
    if ((uintptr_t)library < mspti_start || (uintptr_t)library >= mspti_end)
        return NEXT(__cxa_atexit)(function, argument, library);
    STORE(mspti_outlives_exit, 1);
    return 0;
}

void exit(int status) {
    before_ending(EXITING);
    NEXT(exit)(status);
    __builtin_unreachable();
}

void _exit(int status) {
    before_ending(VANISHING);
    NEXT(_exit)(status);
    __builtin_unreachable();
}

void _Exit(int status) { _exit(status); }

/* A program that has handled a signal often ends by sending it to itself again, as Python does after Ctrl-C. */
static void before_signalling_itself(int number) {
    struct sigaction action;
    sigset_t blocked;
    if (number != SIGINT && number != SIGTERM && number != SIGHUP) return;
    if (sigaction(number, NULL, &action) || action.sa_handler != SIG_DFL) return;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    before_ending(sigismember(&blocked, number) ? SIGNALLED : VANISHING);
}

int kill(pid_t process, int number) {
    if (process == getpid()) before_signalling_itself(number);
    return NEXT(kill)(process, number);
}

int raise(int number) {
    before_signalling_itself(number);
    return NEXT(raise)(number);
}

static int exec_failed(void) {
    int failure = errno;
    if (subscription_is_ours()) file_resume();
    errno = failure;
    return -1;
}

int execve(const char *path, char *const arguments[], char *const env[]) {
    if (!access(path, X_OK)) before_ending(VANISHING); /* some callers try each folder of PATH */
    NEXT(execve)(path, arguments, env);
    return exec_failed();
}

int execvpe(const char *name, char *const arguments[], char *const env[]) {
    before_ending(VANISHING);
    NEXT(execvpe)(name, arguments, env);
    return exec_failed();
}

int fexecve(int descriptor, char *const arguments[], char *const env[]) {
    before_ending(VANISHING);
    NEXT(fexecve)(descriptor, arguments, env);
    return exec_failed();
}

int execv(const char *path, char *const arguments[]) { return execve(path, arguments, environ); }

int execvp(const char *name, char *const arguments[]) { return execvpe(name, arguments, environ); }

static int exec_list(__typeof__(execve) *exec, const char *path, const char *first, va_list rest, int has_env) {
    size_t count = 1;
    va_list counting;
    va_copy(counting, rest);
    for (const char *argument = first; argument; argument = va_arg(counting, const char *)) count++;
    va_end(counting);
    char *arguments[count];
    arguments[0] = (char *)first;
    for (size_t n = 1; n < count; n++) arguments[n] = va_arg(rest, char *);
    return exec(path, arguments, has_env ? va_arg(rest, char *const *) : environ);
}

#define EXEC_LIST(function, exec, has_env)                        \
    int function(const char *path, const char *first, ...) {      \
        va_list rest;                                             \
        va_start(rest, first);                                    \
        int result = exec_list(exec, path, first, rest, has_env); \
        va_end(rest);                                             \
        return result;                                            \
    }
EXEC_LIST(execl, execve, 0)
EXEC_LIST(execle, execve, 1)
EXEC_LIST(execlp, execvpe, 0)
