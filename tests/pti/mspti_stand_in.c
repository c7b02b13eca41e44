/* A stand-in for libmspti.so, written from its specification, with its threads, its lock and its traps.
 *
 * A traced program calls the aclrt* and Hccl* functions, or from Python the stand_in_* functions, where it would use
 * an NPU. These variables choose among the ways in which the real library behaves:
 *
 *   STAND_IN_DRIVER          unset: device records arrive a moment late, and synchronising waits for them
 *                            hands_over: the driver keeps them until it is asked or stopped
 *                            drops: it keeps them until it is asked, and drops them when it is stopped
 *                            none: there is no device, so all succeeds and no device record comes
 *   STAND_IN_NEVER_ASKS      as before 26.1.0: disabling a kind does not ask the driver for its records, and there is
 *                            no msptiActivityIsEnabled
 *   STAND_IN_CANN_ENDS       CANN ends among the exit handlers, and asking or stopping the driver then aborts
 *   STAND_IN_UNSUBSCRIBE_MS  how long unsubscribing takes
 *   STAND_IN_BLOCK           the function of this name prints "blocked" and never returns
 *   STAND_IN_NEEDS_CANN      loading aborts unless ASCEND_HOME_PATH or LD_LIBRARY_PATH leads to libascendalog.so
 *   STAND_IN_ABORT           loading always aborts
 *   STAND_IN_TAKEN           there is a subscriber already
 *   STAND_IN_LAST_KIND       the highest activity kind that this version has
 *   STAND_IN_QUICK           nothing sleeps, and a launch makes its device record itself
 *
 * The parts are included, so that this one file compiles to the library and they share their static state. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { SUCCESS, INVALID_PARAMETER, ALREADY_SUBSCRIBED, STACK_EMPTY = 5, NOT_PRELOADED, INTERNAL_ERROR = 999 };
#define UNMAPPED 0xdead0ul /* below any address that a program is given */

static bool constructed, quick;
static _Atomic bool subscribed;

static bool preloaded(void) {
    const char *preload = getenv("LD_PRELOAD");
    return preload && strstr(preload, "libmspti.so");
}

#include "stand_in/activity.h"
#include "stand_in/driver.h"
#include "stand_in/markers.h"
#include "stand_in/calls.h"

static bool has_runtime(const char *folder, int length, const char *below) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s%s/libascendalog.so", length, folder, below);
    return !access(path, R_OK);
}

static bool finds_cann(void) {
    const char *home = getenv("ASCEND_HOME_PATH"), *folders = getenv("LD_LIBRARY_PATH");
    if (home && has_runtime(home, strlen(home), "/lib64")) return true;
    while (folders && *folders) {
        int length = strcspn(folders, ":");
        if (has_runtime(folders, length, "")) return true;
        folders += folders[length] ? length + 1 : length;
    }
    return false;
}

__attribute__((constructor)) static void load(void) {
    const char *complaint = "libascendalog.so: cannot open shared object file\n";
    if (getenv("STAND_IN_ABORT")) {
        fputs(complaint, stderr);
        abort();
    }
    if (getenv("STAND_IN_NEEDS_CANN") && !finds_cann()) {
        dprintf(STDOUT_FILENO, "%s", complaint);
        abort();
    }
    quick = getenv("STAND_IN_QUICK") != NULL;
    subscribed = getenv("STAND_IN_TAKEN") != NULL;
    blocked_function = getenv("STAND_IN_BLOCK");
    choose_driver(getenv("STAND_IN_DRIVER"));
    atexit(unload);
    constructed = true;
}

int msptiSubscribe(void **handle, Callback callback, void *user) {
    if (!constructed) abort();
    if (!handle) return INVALID_PARAMETER;
    if (subscribed) return ALREADY_SUBSCRIBED;
    if (!start_driver()) return INTERNAL_ERROR;
    subscriber = (Subscriber){callback, user};
    subscribed = true;
    *handle = &subscriber;
    return SUCCESS;
}

int msptiUnsubscribe(void *handle) {
    if (!subscribed) return SUCCESS;
    stop_driver();
    if (handle != &subscriber) return INVALID_PARAMETER;
    switches[RUNTIME_DOMAIN] = switches[HCCL_DOMAIN] = 0;
    subscribed = false;
    return SUCCESS;
}

int msptiActivityEnable(uint32_t kind) {
    const char *last = getenv("STAND_IN_LAST_KIND");
    if (kind < MARKER || kind > (uint32_t)(last ? atoi(last) : LAST_KIND)) return INVALID_PARAMETER;
    if (kind >= HCCL && kind <= MEMCPY && !preloaded()) return NOT_PRELOADED;
    enabled[kind] = true;
    return SUCCESS;
}

int msptiActivityDisable(uint32_t kind) {
    if (kind < MARKER || kind > LAST_KIND) return INVALID_PARAMETER;
    bool asks = subscribed && !getenv("STAND_IN_NEVER_ASKS");
    if (asks && (kind == KERNEL || kind == COMMUNICATION)) read_driver();
    if (asks && (kind == MARKER || kind == HCCL)) use_driver(); /* another channel than the one of the kernels */
    enabled[kind] = false;
    return SUCCESS;
}

static bool is_enabled(uint32_t kind) { return kind <= LAST_KIND && enabled[kind]; }

static __typeof__(is_enabled) *if_new_enough(void) { return getenv("STAND_IN_NEVER_ASKS") ? NULL : is_enabled; }

bool msptiActivityIsEnabled(uint32_t kind) __attribute__((ifunc("if_new_enough")));
