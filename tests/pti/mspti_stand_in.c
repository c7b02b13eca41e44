/* A stand-in for libmspti.so, written from its specification, with its threads, its lock and its traps.
 * A traced program calls the stand_in_* functions where it would use an NPU. In the environment, STAND_IN_ABORT,
 * STAND_IN_TAKEN and STAND_IN_LAST_KIND make it fail in the ways that the real one can. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define RECORD struct __attribute__((packed, aligned(8)))
typedef RECORD { uint32_t kind, flag, source; uint64_t time, id; uint32_t pid, tid; const char *name, *domain; } Marker;
typedef RECORD { uint32_t kind; uint64_t start, end; uint32_t device, stream; uint64_t id; const char *type, *name; } Kernel;
typedef RECORD { uint32_t kind; uint64_t start, end; uint32_t pid, tid; uint64_t id; const char *name; } Api;
typedef RECORD { uint32_t kind, stack; uint64_t external, id; } External;
typedef struct { uint8_t *data; size_t size, used; } Buffer;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void (*request)(uint8_t **, size_t *, size_t *), (*complete)(uint8_t *, size_t, size_t);
static Buffer current;
static _Atomic int subscribed, delivering, queued, enabled[13], device_runs;
static uint64_t last_id, last_marker, stacks[5][16];
static int depths[5], to_device[2];
static char disabled_domain[256];

static uint64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    return time.tv_sec * 1000000000ull + time.tv_nsec;
}

static void *deliver(void *pointer) {
    Buffer *full = pointer;
    usleep(rand() % 300); /* so that buffers arrive in any order */
    complete(full->data, full->size, full->used);
    free(full);
    delivering--;
    return NULL;
}

static void emit(const void *record, size_t size) {
    if (!subscribed || !enabled[*(const uint32_t *)record]) return;
    pthread_mutex_lock(&lock);
    if (current.data && current.used * 10 >= current.size * 8) {
        pthread_t thread;
        delivering++;
        pthread_create(&thread, NULL, deliver, memcpy(malloc(sizeof current), &current, sizeof current));
        pthread_detach(thread);
        current.data = NULL;
    }
    if (!current.data) {
        size_t most;
        request(&current.data, &current.size, &most);
        current.used = 0;
    }
    memcpy(current.data + current.used, record, size);
    current.used += size;
    pthread_mutex_unlock(&lock);
}

/* Device records come late, from a thread of the library. */
static void *device(void *unused) {
    Kernel kernel;
    while (read(to_device[0], &kernel, sizeof kernel) == sizeof kernel && kernel.kind) {
        kernel.start = now();
        kernel.end = kernel.start + 20000;
        emit(&kernel, sizeof kernel);
        queued--;
    }
    device_runs = 0;
    return unused;
}

static pid_t owner;

__attribute__((constructor)) static void load(void) {
    if (getenv("STAND_IN_ABORT")) {
        fputs("libascendcl.so: cannot open shared object file\n", stderr);
        abort();
    }
    subscribed = getenv("STAND_IN_TAKEN") != NULL;
}

/* It waits for its thread, which a forked child does not have. */
__attribute__((destructor)) static void unload(void) {
    Kernel stop = {0};
    if (device_runs && getpid() == owner && write(to_device[1], &stop, sizeof stop) < 0) return;
    while (device_runs) usleep(1000);
}

int msptiSubscribe(void **handle, void *callback, void *user) {
    pthread_t thread;
    if (subscribed) return 2;
    if (!device_runs && (device_runs = 1, owner = getpid(), pipe(to_device) || pthread_create(&thread, NULL, device, NULL))) return 999;
    subscribed = 1;
    *handle = &lock;
    return 0;
}

int msptiUnsubscribe(void *handle) { return handle == &lock ? (subscribed = 0) : 1; }

int msptiActivityRegisterCallbacks(void *first, void *second) {
    request = first;
    complete = second;
    return 0;
}

int msptiActivityEnable(uint32_t kind) {
    const char *last = getenv("STAND_IN_LAST_KIND"), *preload = getenv("LD_PRELOAD");
    if (kind < 1 || kind > (uint32_t)(last ? atoi(last) : 12)) return 1;
    if (kind >= 4 && kind <= 7 && !(preload && strstr(preload, "libmspti.so"))) return 6;
    return !(enabled[kind] = 1);
}

int msptiActivityDisable(uint32_t kind) { return enabled[kind] = 0; }

int msptiActivityFlushAll(uint32_t flag) {
    pthread_mutex_lock(&lock);
    if (current.data) complete(current.data, current.size, current.used);
    current.data = NULL;
    while (delivering) usleep(100);
    pthread_mutex_unlock(&lock);
    return 0;
}

int msptiActivityDisableMarkerDomain(const char *name) { return !strncpy(disabled_domain, name, 255); }

int msptiActivityEnableMarkerDomain(const char *name) { return strcmp(name, disabled_domain) ? 0 : (*disabled_domain = 0); }

int msptiActivityPushExternalCorrelationId(uint32_t kind, uint64_t id) {
    stacks[kind][depths[kind]++] = id;
    return 0;
}

int msptiActivityPopExternalCorrelationId(uint32_t kind, uint64_t *last) {
    if (!depths[kind]) return 5;
    *last = stacks[kind][--depths[kind]];
    return 0;
}

void stand_in_launch(const char *name) {
    uint64_t start = now(), id = ++last_id;
    for (uint32_t kind = 0; kind < 5; kind++)
        if (depths[kind]) emit(&(External){8, kind, stacks[kind][depths[kind] - 1], id}, sizeof(External));
    Kernel kernel = {2, 0, 0, 0, 2, id, "KERNEL_AIVEC", strdup(name)};
    emit(&(Api){3, start, now(), getpid(), syscall(SYS_gettid), id, kernel.name}, sizeof(Api));
    queued++;
    if (write(to_device[1], &kernel, sizeof kernel) < 0) abort();
}

void stand_in_mark(const char *name, const char *domain) {
    if (!strcmp(domain, disabled_domain)) return;
    emit(&(Marker){1, 1, 0, now(), ++last_marker, getpid(), syscall(SYS_gettid), strdup(name), strdup(domain)}, sizeof(Marker));
}

void stand_in_synchronize(void) {
    while (queued) usleep(100);
}
