/* The intercepted functions and their callbacks. Only a launch looks at an argument: its first is the kernel's name.
 * A call is passed on to the runtime, if the program has one. */

enum { RUNTIME_DOMAIN = 1, HCCL_DOMAIN = 2, IDS = 64, ENTER = 0, EXIT = 1 };
enum { STREAM = 2, KERNEL_NS = 20000, BYTES = 4096, FP32 = 4, HOST_TO_DEVICE = 2 };
typedef enum { NOTHING, SYNCHRONIZES, LAUNCHES, ALLOCATES, RELEASES, COPIES, SETS, COMMUNICATES } Effect;
typedef struct { u32 site; const char *name; u64 garbage[7]; } CallbackData;
typedef void (*Callback)(void *user, u32 domain, u32 id, const CallbackData *data);
typedef struct { Callback callback; void *user; } Subscriber;
typedef struct { const char *name; u32 domain, id; Effect effect; int (*_Atomic next)(const char *); } Function;

static Subscriber subscriber;
static _Atomic u64 switches[HCCL_DOMAIN + 1]; /* a bit for each id */
static const char *_Atomic blocked_function;

static int set_switches(u32 on, void *handle, u32 domain, u64 ids) {
    if (!preloaded()) return NOT_PRELOADED;
    if (!subscribed) return SUCCESS;
    if (handle != &subscriber || (domain != RUNTIME_DOMAIN && domain != HCCL_DOMAIN) || !ids) return INVALID_PARAMETER;
    if (on) switches[domain] |= ids;
    else switches[domain] &= ~ids;
    return SUCCESS;
}

int msptiEnableDomain(u32 on, void *handle, u32 domain) { return set_switches(on, handle, domain, UINT64_MAX); }

int msptiEnableCallback(u32 on, void *handle, u32 domain, u32 id) {
    return set_switches(on, handle, domain, id < IDS ? 1ull << id : 0);
}

static void call_back(const Function *function, u32 site) {
    if (!(switches[function->domain] >> function->id & 1) || !subscriber.callback) return;
    CallbackData data;
    memset(&data, 0xA5, sizeof data); /* the padding after the site too */
    data.site = site;
    data.name = function->name;
    for (int n = 0; n < 7; n++) data.garbage[n] = UNMAPPED + 8 * n;
    subscriber.callback(subscriber.user, function->domain, function->id, &data);
}

static void emit_api(u64 start, u64 id, const char *name) {
    identify_caller();
    emit(&(Api){API, start, now(), caller.pid, caller.tid, id, name}, sizeof(Api));
}

static void launch(const char *name, u64 id) {
    if (!subscribed) return;
    u64 start = now();
    name = kept(name ? name : "kernel");
    emit_api(start, id, name);
    start = now();
    run_on_device((DeviceRecord){.kernel = {KERNEL, start, start + KERNEL_NS, 0, STREAM, id, "KERNEL_AIVEC", name}});
}

/* A launch that takes another route than the intercepted functions, and so has no callback. */
void stand_in_launch(const char *name) { launch(name, next_id()); }

static void communicate(const char *name, u64 id) {
    emit_api(now(), id, name);
    u64 start = now(), end = start + KERNEL_NS;
    run_on_device((DeviceRecord){.hccl = {HCCL, start, end, 0, STREAM, (double)BYTES / KERNEL_NS, name, "world"}});
    run_on_device((DeviceRecord){
        .communication = {COMMUNICATION, FP32, BYTES / sizeof(float), 0, STREAM, start, end, "RING", name, "world", id}});
}

static void emit_memory_call(const Function *function, u64 id) {
    u64 start = now();
    identify_caller();
    if (function->effect == ALLOCATES || function->effect == RELEASES) {
        u32 release = function->effect == RELEASES;
        emit(&(Memory){MEMORY, release, 1, id, start, now(), 0x1000, BYTES, caller.pid, 0, UINT32_MAX}, sizeof(Memory));
        return;
    }
    bool async = strstr(function->name, "Async"), copies = function->effect == COPIES;
    Transfer transfer = {
        copies ? MEMCPY : MEMSET, copies ? HOST_TO_DEVICE : 0, BYTES, start, now(), 0, async ? STREAM : UINT32_MAX, id, async};
    emit(&transfer, sizeof transfer);
}

void stand_in_block(const char *function) { blocked_function = strdup(function); }

static int no_runtime(const char *argument) { return SUCCESS; }

static int pass_on(Function *function, const char *argument) {
    if (blocked_function && !strcmp(blocked_function, function->name)) {
        dprintf(STDOUT_FILENO, "blocked\n");
        for (;;) pause();
    }
    if (!function->next) {
        void *found = dlsym(RTLD_NEXT, function->name);
        function->next = found ? found : no_runtime;
    }
    return function->next(argument);
}

static int intercept(Function *function, const char *argument) {
    Effect effect = function->effect;
    u64 id = effect == NOTHING || effect == SYNCHRONIZES ? 0 : next_id();
    call_back(function, ENTER);
    int result = pass_on(function, argument);
    if (!strcmp(function->name, "aclrtSetDevice")) set_device();
    if (effect == SYNCHRONIZES) stand_in_synchronize();
    else if (effect == LAUNCHES) launch(argument, wanted(KERNEL) ? next_id() : id);
    else if (effect == COMMUNICATES) communicate(function->name, id);
    else if (effect != NOTHING) emit_memory_call(function, id);
    call_back(function, EXIT);
    return result;
}

#define FUNCTION(name, domain, id, effect)                      \
    int name(const char *argument) {                            \
        static Function function = {#name, domain, id, effect}; \
        return intercept(&function, argument);                  \
    }
#include "functions.h"
