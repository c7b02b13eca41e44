/* msPTI's two buffer callbacks. They may run under its lock and on any thread, so they must never enter Python
 * or msPTI. Each buffer is appended to the recording after the strings that it points to. */
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { STRINGS = 1, BUFFER = 2, END = 3 }; /* chunk types, as in formats/schemas.py */
enum { KINDS = 64, POINTERS = 3, LONGEST_STRING = 1 << 16, REMEMBERED = 4096 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int file = -1, failure, forked;
static struct stat opened;
static uint32_t refused;
static size_t buffer_size;
static uint32_t layouts[KINDS][1 + POINTERS]; /* a record's size, then its pointers' offsets or 0 */

/* After one failure nothing more is written, so that what is there stays readable. */
static void put(const void *data, size_t size) {
    while (size && file >= 0 && !failure) {
        ssize_t done = write(file, data, size);
        if (done > 0) {
            data = (const char *)data + done;
            size -= done;
        } else if (done == 0 || errno != EINTR) {
            failure = done ? errno : EIO;
        }
    }
}

/* A program that closes every descriptor may have opened a file of its own under our number. */
static int still_ours(void) {
    struct stat now;
    if (file >= 0 && (fstat(file, &now) || now.st_dev != opened.st_dev || now.st_ino != opened.st_ino)) {
        file = -1;
        failure = EBADF;
    }
    return file >= 0;
}

static void put_chunk(uint32_t type, const void *data, size_t size) {
    uint32_t head[2] = {type, (uint32_t)size};
    if (!still_ours()) return;
    put(head, sizeof head);
    put(data, size);
}

/* Each buffer brings its own strings, as a closed build may reuse an address. */
static void copy_strings(FILE *out, const uint8_t *buffer, size_t valid) {
    uint64_t seen[REMEMBERED] = {0};
    uint32_t kind;
    for (size_t at = 0; at + sizeof kind <= valid; at += layouts[kind][0]) {
        memcpy(&kind, buffer + at, sizeof kind);
        if (kind >= KINDS || !layouts[kind][0] || at + layouts[kind][0] > valid) return;
        for (int n = 1; n <= POINTERS && layouts[kind][n]; n++) {
            uint64_t address;
            memcpy(&address, buffer + at + layouts[kind][n], sizeof address);
            uint64_t *slot = &seen[(address * 0x9E3779B97F4A7C15u >> 32) % REMEMBERED];
            if (!address || *slot == address) continue;
            const char *text = (const char *)(uintptr_t)(*slot = address);
            uint32_t length = (uint32_t)strnlen(text, LONGEST_STRING);
            fwrite(&address, sizeof address, 1, out);
            fwrite(&length, sizeof length, 1, out);
            fwrite(text, 1, length, out);
        }
    }
}

void dumpview_request(uint8_t **buffer, size_t *size, size_t *most_records) {
    *buffer = malloc(buffer_size);
    *size = *buffer ? buffer_size : 0;
    *most_records = 0;
    if (!*buffer) __atomic_fetch_add(&refused, 1, __ATOMIC_RELAXED);
}

void dumpview_complete(uint8_t *buffer, size_t size, size_t valid) {
    if (buffer && valid && valid <= size && !forked) {
        char *strings = NULL;
        size_t length = 0;
        FILE *out = open_memstream(&strings, &length);
        if (out) {
            copy_strings(out, buffer, valid);
            fclose(out);
        }
        pthread_mutex_lock(&lock);
        if (strings && length) put_chunk(STRINGS, strings, length);
        put_chunk(BUFFER, buffer, valid);
        pthread_mutex_unlock(&lock);
        free(strings);
    }
    free(buffer);
}

/* msPTI's destructors wait for threads that a forked child does not have, so leave before they run. */
static void leave(int status, void *unused) {
    (void)unused;
    fflush(NULL);
    _exit(status);
}

static void in_child(void) {
    if (still_ours()) close(file);
    file = -1;
    forked = 1;
    on_exit(leave, NULL);
}

static void watch_forks(void) { pthread_atfork(NULL, NULL, in_child); }

void dumpview_describe(uint32_t kind, uint32_t size, uint32_t first, uint32_t second, uint32_t third) {
    uint32_t layout[] = {size, first, second, third};
    if (kind < KINDS) memcpy(layouts[kind], layout, sizeof layout);
}

void dumpview_open(int descriptor, uint32_t size) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    pthread_mutex_lock(&lock);
    file = descriptor;
    fstat(file, &opened);
    buffer_size = size;
    failure = refused = forked = 0;
    pthread_mutex_unlock(&lock);
}

/* Worker pools and launchers end their processes with SIGTERM. Unless the program handles it, a thread gets up to a
 * second to flush, and then the signal does what it would have done. */
static sem_t asked;
static int flushed;

static void *flush_when_asked(void *flush) {
    while (sem_wait(&asked)) continue;
    ((int (*)(uint32_t))flush)(0);
    __atomic_store_n(&flushed, 1, __ATOMIC_SEQ_CST);
    return NULL;
}

static void terminated(int number) {
    struct timespec millisecond = {0, 1000000};
    sem_post(&asked);
    for (int waited = 0; waited < 1000 && !forked && !__atomic_load_n(&flushed, __ATOMIC_SEQ_CST); waited++)
        nanosleep(&millisecond, NULL);
    signal(number, SIG_DFL);
    raise(number);
}

void dumpview_flush_when_terminated(void *flush) {
    struct sigaction before;
    pthread_t thread;
    if (sigaction(SIGTERM, NULL, &before) || before.sa_handler != SIG_DFL || sem_init(&asked, 0, 0)) return;
    if (!pthread_create(&thread, NULL, flush_when_asked, flush)) signal(SIGTERM, terminated);
}

/* Gives the errno of the first write that failed, or 0. */
int dumpview_close(void) {
    pthread_mutex_lock(&lock);
    put_chunk(END, &refused, sizeof refused);
    if (still_ours() && close(file) && !failure) failure = errno;
    file = -1;
    pthread_mutex_unlock(&lock);
    return failure;
}
