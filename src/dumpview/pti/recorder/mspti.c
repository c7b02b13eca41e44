/* Our calls into msPTI, all made under the lock of subscription.c. Kinds and callbacks count their users, so that one
 * does not switch off what another needs. */
#include "recorder.h"

#include <dlfcn.h>
#include <string.h>

static struct {
    int (*Subscribe)(void **, Callback *, void *);
    int (*Unsubscribe)(void *);
    int (*ActivityRegisterCallbacks)(__typeof__(buffer_request) *, __typeof__(buffer_complete) *);
    int (*ActivityEnable)(uint32_t), (*ActivityDisable)(uint32_t), (*ActivityFlushAll)(uint32_t);
    int (*ActivityDisableMarkerDomain)(const char *);
    int (*EnableCallback)(uint32_t, void *, uint32_t, uint32_t);
    void *ActivityIsEnabled;
} mspti;

/* Older versions lack some functions. */
#define FIND(function) (mspti.function = dlsym(library, "mspti" #function))
#define CALL(function, ...) noted("mspti" #function, mspti.function ? mspti.function(__VA_ARGS__) : MISSING_FUNCTION)

static void *handle;
static int kind_users[KINDS], callback_users[CALLBACK_DOMAINS][CALLBACK_IDS];
static __thread const char *failed_call;

static int noted(const char *call, int result) {
    if (result) failed_call = call;
    return result;
}

const char *dumpview_failed_call(void) { return failed_call ? failed_call : "msPTI"; }

int mspti_use_kind(uint32_t kind, int on) {
    if (kind >= KINDS) return noted("msptiActivityEnable", 1);
    if (!on) return kind_users[kind] && !--kind_users[kind] ? mspti.ActivityDisable(kind) : 0;
    int result = kind_users[kind] ? 0 : CALL(ActivityEnable, kind);
    if (!result) kind_users[kind]++;
    return result;
}

int mspti_use_callback(uint32_t domain, uint32_t id, int on) {
    if (domain >= CALLBACK_DOMAINS || id >= CALLBACK_IDS) return noted("msptiEnableCallback", 1);
    int *count = &callback_users[domain][id];
    if (!on) return *count && !--*count ? CALL(EnableCallback, 0, handle, domain, id) : 0;
    int result = *count ? 0 : CALL(EnableCallback, 1, handle, domain, id);
    if (!result) ++*count;
    return result;
}

/* Whoever calls this has loaded the library. If LD_PRELOAD has it before us, dlopen runs its constructors first. */
static int find_functions(void) {
    void *library = dlopen(plan.library, RTLD_LAZY | RTLD_NOLOAD);
    if (!library) library = dlopen("libmspti.so", RTLD_LAZY | RTLD_NOLOAD);
    if (!library) return NOT_LOADED;
    FIND(ActivityDisableMarkerDomain);
    FIND(EnableCallback);
    FIND(ActivityIsEnabled);
    int found = FIND(Subscribe) && FIND(Unsubscribe) && FIND(ActivityRegisterCallbacks) && FIND(ActivityEnable) &&
                FIND(ActivityDisable) && FIND(ActivityFlushAll);
    return noted("Activity API", found ? 0 : MISSING_FUNCTION);
}

/* Both came with version 26.1.0. */
int mspti_can_ask_the_driver(void) { return mspti.ActivityIsEnabled != NULL; }

/* A flush does not ask the driver for what it still has, but disabling one of these kinds does. */
void mspti_ask_the_driver(void) {
    static const uint32_t kinds[] = {KIND_MARKER, KIND_KERNEL, KIND_HCCL, KIND_COMMUNICATION};
    for (size_t n = 0; n < sizeof kinds / sizeof *kinds; n++) {
        if (!kind_users[kinds[n]]) continue;
        mspti.ActivityDisable(kinds[n]);
        mspti.ActivityEnable(kinds[n]);
    }
}

/* For a program that goes on. COMMUNICATION shares the kernels' channel, which HCCL does not, and no kernel is missed
 * while it is off. */
void mspti_ask_for_kernels(void) {
    if (mspti_use_kind(KIND_COMMUNICATION, 1)) return;
    mspti.ActivityDisable(KIND_COMMUNICATION);
    if (--kind_users[KIND_COMMUNICATION]) mspti.ActivityEnable(KIND_COMMUNICATION);
}

int mspti_subscribe(Callback *callback) {
    int result = find_functions();
    if (result || (result = CALL(Subscribe, &handle, callback, NULL))) return result;
    if ((result = CALL(ActivityRegisterCallbacks, buffer_request, buffer_complete))) mspti_unsubscribe();
    return result;
}

void mspti_unsubscribe(void) { mspti.Unsubscribe(handle); }

void mspti_flush(void) { mspti.ActivityFlushAll(0); }

int mspti_has_on(uint32_t kind) { return kind_users[kind] > 0; }

int mspti_disable_domain(const char *name) { return CALL(ActivityDisableMarkerDomain, name); }

/* Unsubscribing has cleared the callbacks. */
void mspti_disable_all(void) {
    for (uint32_t kind = 0; kind < KINDS; kind++)
        if (kind_users[kind]) mspti.ActivityDisable(kind);
    memset(kind_users, 0, sizeof kind_users);
    memset(callback_users, 0, sizeof callback_users);
}
