/* msPTI aborts a program that cannot find CANN, such as a child that was started without CANN's variables. This library
 * is last in LD_PRELOAD, so it starts before msPTI does. It then starts such a program again without the preload. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NEEDED "libascendalog.so"

static int finds_cann(void) {
    char path[PATH_MAX];
    const char *home = getenv("ASCEND_HOME_PATH");
    snprintf(path, sizeof path, "%s/lib64/" NEEDED, home ? home : "");
    return (home && dlopen(path, RTLD_LAZY)) || dlopen(NEEDED, RTLD_LAZY);
}

static int is_for_recording(const char *path) {
    const char *name = basename(path);
    return strstr(name, "libmspti.so") == name || strstr(name, "dumpview-recorder-") == name; /* STEM in build.py */
}

static void start_again(char **arguments, const char *preload) {
    char program[PATH_MAX] = "", paths[strlen(preload) + 1], kept[sizeof paths], *end = kept, *rest;
    int removed = 0;
    /* Without a base, the loader was run as the program, and the arguments are no longer its own. */
    if (!getauxval(AT_BASE) || readlink("/proc/self/exe", program, sizeof program - 1) < 0) return;
    *end = 0;
    for (char *path = strtok_r(strcpy(paths, preload), " :", &rest); path; path = strtok_r(NULL, " :", &rest)) {
        if (is_for_recording(path)) removed = 1;
        else end = stpcpy(stpcpy(end, end == kept ? "" : ":"), path);
    }
    if (!removed || unsetenv("LD_PRELOAD") || (*kept && setenv("LD_PRELOAD", kept, 1))) return;
    syscall(SYS_execve, program, arguments, environ); /* not through the recorder, which has not started */
}

__attribute__((constructor)) static void guard(int count, char **arguments) {
    int before = errno;
    const char *preload = getenv("LD_PRELOAD");
    if (preload && !finds_cann()) start_again(arguments, preload);
    errno = before;
}
