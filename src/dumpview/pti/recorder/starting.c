/* When a preloaded recorder subscribes: not before the program opens a device. A process that has subscribed cannot
 * pass that on to a forked child, and shells and tools should not get msPTI's threads at all. */
#include "recorder.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { ALREADY_SUBSCRIBED = 2, ACL_INTERNAL_ERROR = 500000 };

static int planned, recording;

static void start_recording(void) {
    const char *preload = getenv("LD_PRELOAD");
    int pid = (int)getpid(), result = dumpview_join();
    if (!result && (result = dumpview_begin_recording())) dumpview_leave();
    /* Whatever goes wrong, the user's program still runs. */
    const char *cause = NULL;
    if (result < 0) cause = strerror(-result);
    if (result == NOT_LOADED) cause = "libmspti.so is no longer in LD_PRELOAD";
    if (result == ALREADY_SUBSCRIBED) cause = "another profiler has subscribed to msPTI, which takes only one";
    if (cause) say("error", "process %d is not recorded: %s", pid, cause);
    else if (result)
        say("error", "process %d is not recorded: %s failed with result %d", pid, dumpview_failed_call(), result);
    if (result) return;
    if (!preload || !strstr(preload, "libmspti.so"))
        say("warning", "process %d changed LD_PRELOAD, so msPTI gives it no callbacks, HCCL or memory records", pid);
    file_create(); /* so that even a process that is killed at once leaves a file */
    STORE(recording, 1);
}

static void start_once(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static __thread int asked; /* msPTI may call the runtime while we subscribe */
    if (!planned || asked) return;
    int before = errno;
    asked = 1;
    pthread_once(&once, start_recording);
    errno = before;
}

/* Python asks this before it joins the recording, which may be before it opens a device. */
int dumpview_preloaded(void) {
    start_once();
    return LOAD(recording);
}

const char *dumpview_library(void) { return plan.library; }

__attribute__((constructor)) static void read_plan(void) {
    int before = errno;
    const char *text = getenv("DUMPVIEW_PTI_PLAN"), *preload = getenv("LD_PRELOAD");
    Dl_info self;
    if (text && preload && dladdr(&planned, &self) && strstr(preload, self.dli_fname)) {
        if ((planned = dumpview_plan(text))) watch_exit();
        else say("error", "process %d is not recorded: DUMPVIEW_PTI_PLAN was changed", (int)getpid());
    }
    errno = before;
}

/* msPTI takes one subscriber, and the program's own wish comes first. */
int msptiSubscribe(void **handle, void *callback, void *user) {
    int (*subscribe)(void **, void *, void *) = dlsym(RTLD_NEXT, "msptiSubscribe");
    if (handle && LOAD(recording) && subscription_give_up()) {
        STORE(recording, 0);
        say("warning", "process %d subscribes to msPTI itself, so its recording ends here", (int)getpid());
    }
    return subscribe ? subscribe(handle, callback, user) : NOT_LOADED;
}

/* Each of the functions below takes up to six integers or pointers, which are passed on as they lie in registers. */
#define PARAMETERS long a, long b, long c, long d, long e, long f
typedef int Function(PARAMETERS);

/* RTLD_NEXT does not see a runtime that was loaded locally, as that of a Python extension is. */
static Function *original(const char *name, Function *ours) {
    Function *found = dlsym(RTLD_NEXT, name);
    for (struct link_map *map = _r_debug.r_map; map && (!found || found == ours); map = map->l_next) {
        void *library = dlopen(map->l_name, RTLD_LAZY | RTLD_NOLOAD);
        found = library ? dlsym(library, name) : NULL;
        if (library && (!found || found == ours)) dlclose(library);
    }
    return found == ours ? NULL : found;
}

#define WRAP(name, afterwards)                                           \
    int name(PARAMETERS) {                                               \
        static Function *next;                                           \
        start_once();                                                    \
        if (!LOAD(next)) STORE(next, original(#name, name));             \
        int result = next ? next(a, b, c, d, e, f) : ACL_INTERNAL_ERROR; \
        afterwards;                                                      \
        return result;                                                   \
    }

WRAP(aclrtSetDevice, )
WRAP(aclrtCreateContext, )
WRAP(rtSetDevice, )
WRAP(rtSetDeviceEx, )
WRAP(rtCtxCreate, )
WRAP(rtCtxCreateEx, )

/* For a device that was opened in another way, which msPTI picks up from CANN 9.0 on. */
WRAP(aclrtCreateStream, )
WRAP(aclrtMalloc, )
WRAP(aclrtLaunchKernel, )
WRAP(aclrtSynchronizeStream, if (!result) subscription_synchronized())
WRAP(aclrtSynchronizeDevice, if (!result) subscription_synchronized())
