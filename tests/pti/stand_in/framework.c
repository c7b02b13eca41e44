/* What a framework does around its calls, for the tests of hooks. msPTI is preloaded, and the caller is Python. */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

int aclrtLaunchKernel(const char *name), aclrtMalloc(const char *unused);
void PyErr_SetString(void *type, const char *message);
extern void *PyExc_KeyError;

static void *work_off(void *count) {
    for (long n = 0; n < (long)count; n++) aclrtLaunchKernel("queued");
    return NULL;
}

void launch_from_queue_and_wait(int count) {
    pthread_t thread;
    pthread_create(&thread, NULL, work_off, (void *)(long)count);
    pthread_join(thread, NULL);
}

static pthread_mutex_t allocator = PTHREAD_MUTEX_INITIALIZER;
static atomic_int allocating, contended;

/* It allocates once another thread is about to wait for its lock. */
void allocate_under_lock(void) {
    pthread_mutex_lock(&allocator);
    allocating = 1;
    while (!contended) usleep(100);
    aclrtMalloc(NULL);
    pthread_mutex_unlock(&allocator);
}

int is_allocating(void) { return allocating; }

void wait_for_allocator(void) {
    contended = 1;
    pthread_mutex_lock(&allocator);
    pthread_mutex_unlock(&allocator);
}

int errno_after_allocating(void) {
    errno = ENOSPC;
    aclrtMalloc(NULL);
    return errno;
}

void fail_and_allocate(void) {
    PyErr_SetString(PyExc_KeyError, "pending");
    aclrtMalloc(NULL);
}

void allocate_thrice_after_signal(int number) {
    raise(number);
    for (int n = 0; n < 3; n++) aclrtMalloc(NULL);
}
