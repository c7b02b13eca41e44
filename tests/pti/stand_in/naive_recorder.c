/* A preloaded recorder that makes the mistakes which NAIVE names, to show that the stand-in punishes each.
 * It prints a line for each callback and for each record of the kinds 2, 3 and 8. */
#define _GNU_SOURCE
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

int msptiSubscribe(void **, void *, void *), msptiUnsubscribe(void *), msptiEnableDomain(uint32_t, void *, uint32_t);
int msptiActivityRegisterCallbacks(void *, void *), msptiActivityFlushAll(uint32_t);
int msptiActivityEnable(uint32_t), msptiActivityDisable(uint32_t);
int msptiActivityPushExternalCorrelationId(uint32_t, uint64_t);
int __cxa_thread_atexit_impl(void (*)(void), void *, void *);
extern void *__dso_handle;

enum { KERNEL = 2, API = 3, HCCL = 4, EXTERNAL = 8, CUSTOM0 = 2, BUFFER_SIZE = 1 << 20 };
static void *handle;

static int chosen(const char *word) { return strstr(getenv("NAIVE"), word) != NULL; }

static unsigned long number_at(const uint8_t *data, int offset) {
    uint64_t number;
    memcpy(&number, data + offset, sizeof number);
    return number;
}

static void fork_and_flush(void) {
    int status;
    if (!fork()) {
        ualarm(200000, 0);
        _exit(msptiActivityFlushAll(0));
    }
    wait(&status);
    dprintf(1, "child %d\n", WIFSIGNALED(status) ? -WTERMSIG(status) : 0);
}

static void request(uint8_t **buffer, size_t *size, size_t *most) {
    if (chosen("fork-under-lock")) fork_and_flush();
    *buffer = malloc(*size = BUFFER_SIZE);
}

static void complete(uint8_t *buffer, size_t size, size_t valid) {
    for (uint8_t *at = buffer; at < buffer + valid; at += *at == KERNEL ? 56 : *at == API ? 48 : 24) {
        if (*at == EXTERNAL) dprintf(1, "external %lu %lu\n", number_at(at, 16), number_at(at, 8));
        else dprintf(1, "%s %lu\n", *at == KERNEL ? "kernel" : "api", number_at(at, 28));
    }
}

static void called(void *user, uint32_t domain, uint32_t id, const uint8_t *data) {
    const char *pointer = getenv("NAIVE_POINTER");
    uint32_t site = *(const uint32_t *)data;
    dprintf(1, "%s %s %u %u\n", site ? "exit" : "enter", (const char *)number_at(data, 8), domain, id);
    if (chosen("push-at-enter") && !site) msptiActivityPushExternalCorrelationId(CUSTOM0, 8);
    if (!pointer) return;
    const char *target = (const char *)number_at(data, atoi(pointer));
    if (target) dprintf(1, "%d\n", *target);
}

static void stop(void) {
    if (chosen("ask")) {
        msptiActivityDisable(KERNEL);
        msptiActivityEnable(KERNEL);
    }
    if (chosen("toggle-hccl")) msptiActivityDisable(HCCL);
    if (!chosen("only-flush")) msptiUnsubscribe(handle);
    if (!chosen("no-flush")) msptiActivityFlushAll(0);
}

__attribute__((constructor)) static void start(void) {
    if (msptiSubscribe(&handle, called, NULL) || msptiActivityRegisterCallbacks(request, complete)) _exit(98);
    if (msptiActivityEnable(KERNEL) || msptiActivityEnable(API) || msptiActivityEnable(EXTERNAL)) _exit(98);
    if (chosen("callbacks") && (msptiEnableDomain(1, handle, 1) || msptiEnableDomain(1, handle, 2))) _exit(98);
    if (chosen("push-at-enter")) msptiActivityPushExternalCorrelationId(CUSTOM0, 7);
    if (chosen("atexit")) atexit(stop);
    if (chosen("in-time")) __cxa_thread_atexit_impl(stop, NULL, &__dso_handle);
}

__attribute__((destructor)) static void finish(void) {
    if (chosen("destructor")) stop();
}
