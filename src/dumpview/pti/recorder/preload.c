/* What matters only when the recorder is in LD_PRELOAD: the start, and the functions that it stands in front of. */
#include "recorder.h"

#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { ALREADY_SUBSCRIBED = 2 };
#define PRELOAD "LD_PRELOAD="

/* Looked up at the start, since dlsym is safe neither in a signal handler nor after vfork. */
static struct {
    void (*exit)(int), (*_exit)(int);
    __typeof__(kill) *kill;
    __typeof__(raise) *raise;
    __typeof__(execve) *execve, *execvpe;
    __typeof__(fexecve) *fexecve;
    __typeof__(posix_spawn) *posix_spawn, *posix_spawnp;
} next;
#define NEXT(function) (next.function ? next.function : (__typeof__(next.function))dlsym(RTLD_NEXT, #function))
#define LOOK_UP(function) (next.function = dlsym(RTLD_NEXT, #function))

static int preloaded, started_with_cann;
static const char *own_path = "";

int dumpview_preloaded(void) { return preloaded; }

const char *dumpview_library(void) { return plan.library; }

static int sets(const char *entry, const char *start) { return !strncmp(entry, start, strlen(start)); }

static int finds_cann(char *const *env) {
    for (; env && *env; env++)
        if ((sets(*env, "ASCEND_HOME_PATH=") || sets(*env, "LD_LIBRARY_PATH=")) && strchr(*env, '=')[1]) return 1;
    return 0;
}

static void start_recording(const char *text) {
    int result = dumpview_plan(text) ? dumpview_join() : -EINVAL;
    if (!result && (result = dumpview_begin_recording())) dumpview_leave();
    preloaded = !result;
    if (!result) return;
    /* Whatever goes wrong, the user's program still runs. */
    const char *cause = NULL;
    if (result < 0) cause = strerror(-result);
    if (result == NOT_LOADED) cause = "libmspti.so is no longer in LD_PRELOAD";
    if (result == ALREADY_SUBSCRIBED) cause = "another profiler has subscribed to msPTI, which takes only one";
    int pid = (int)getpid();
    if (cause) say("error", "process %d is not recorded: %s", pid, cause);
    else say("error", "process %d is not recorded: %s failed with result %d", pid, dumpview_failed_call(), result);
}

__attribute__((constructor)) static void start(void) {
    int before = errno;
    const char *text = getenv("DUMPVIEW_PTI_PLAN"), *preload = getenv("LD_PRELOAD");
    Dl_info self;
    LOOK_UP(exit), LOOK_UP(_exit), LOOK_UP(kill), LOOK_UP(raise), LOOK_UP(execve);
    LOOK_UP(execvpe), LOOK_UP(fexecve), LOOK_UP(posix_spawn), LOOK_UP(posix_spawnp);
    if (dladdr(&preloaded, &self)) own_path = self.dli_fname;
    started_with_cann = finds_cann(environ);
    if (text && preload && strstr(preload, own_path)) start_recording(text);
    errno = before;
}

int msptiSubscribe(void **handle, void *callback, void *user) {
    static int warned;
    int (*subscribe)(void **, void *, void *) = dlsym(RTLD_NEXT, "msptiSubscribe");
    int result = subscribe ? subscribe(handle, callback, user) : NOT_LOADED;
    if (result == ALREADY_SUBSCRIBED && preloaded && !EXCHANGE(warned, 1))
        say("warning", "process %d subscribes to msPTI itself, which takes only one subscriber. Such a program cannot "
            "be recorded: its own profiling fails, and the recording may lack records", (int)getpid());
    return result;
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
    if (number != SIGINT && number != SIGTERM) return;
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

/* msPTI aborts a program that cannot find CANN, so a child that has lost CANN's variables gets neither it nor us.
 * The copy is on the stack, as nothing may be allocated after vfork. */
#define CHILD_ENVIRONMENT(env)                                        \
    char *entries[count_entries(env) + 1], preload[preload_size(env)]; \
    env = for_child(env, entries, preload)

static size_t count_entries(char *const *env) {
    size_t count = 0;
    while (env && env[count]) count++;
    return count;
}

static size_t preload_size(char *const *env) {
    size_t size = 1;
    for (; env && *env; env++)
        if (sets(*env, PRELOAD)) size += strlen(*env) + 1;
    return size;
}

static int is_for_recording(const char *path, size_t length) {
    if (length == strlen(own_path) && !memcmp(path, own_path, length)) return 1;
    return memmem(path, length, "libmspti.so", strlen("libmspti.so")) != NULL;
}

static char *const *for_child(char *const *env, char **entries, char *preload) {
    if (!env || !started_with_cann || finds_cann(env)) return env;
    char **entry = entries;
    for (; *env; env++) {
        if (!sets(*env, PRELOAD)) {
            *entry++ = *env;
            continue;
        }
        char *first = stpcpy(preload, PRELOAD), *end = first;
        for (const char *path = *env + strlen(PRELOAD); *path; path += strspn(path, " :")) {
            size_t length = strcspn(path, " :");
            if (length && !is_for_recording(path, length))
                end = mempcpy(stpcpy(end, end == first ? "" : ":"), path, length);
            path += length;
        }
        *end = 0;
        if (end != first) *entry++ = preload;
    }
    *entry = NULL;
    return entries;
}

static int exec_failed(void) {
    int failure = errno;
    if (subscription_is_ours()) file_resume();
    errno = failure;
    return -1;
}

int execve(const char *path, char *const arguments[], char *const env[]) {
    CHILD_ENVIRONMENT(env);
    if (!access(path, X_OK)) before_ending(VANISHING); /* some callers try each folder of PATH */
    NEXT(execve)(path, arguments, env);
    return exec_failed();
}

int execvpe(const char *name, char *const arguments[], char *const env[]) {
    CHILD_ENVIRONMENT(env);
    before_ending(VANISHING);
    NEXT(execvpe)(name, arguments, env);
    return exec_failed();
}

int fexecve(int descriptor, char *const arguments[], char *const env[]) {
    CHILD_ENVIRONMENT(env);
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

#define SPAWN(function)                                                                             \
    int function(pid_t *child, const char *path, const posix_spawn_file_actions_t *actions,         \
                 const posix_spawnattr_t *attributes, char *const arguments[], char *const env[]) { \
        CHILD_ENVIRONMENT(env);                                                                     \
        return NEXT(function)(child, path, actions, attributes, arguments, env);                    \
    }
SPAWN(posix_spawn)
SPAWN(posix_spawnp)
