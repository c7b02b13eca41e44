/* What monitors and hooks need inside msPTI's callbacks. Activity records never enter Python from here: they are put
 * into the queue of each monitor that wants them. live_hooks.c deals with calls. */
#include "live_queue.h"

#include <stdlib.h>
#include <string.h>

typedef struct Monitor {
    struct Monitor *next;
    Queue *queue;
    uint64_t kinds;       /* a bit for each that is wanted */
    uint64_t seen[KINDS]; /* wanted or not */
    uint64_t unreadable;  /* buffers that could not be read to their end */
} Monitor;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Monitor *monitors;

static void offer(const uint8_t *record, size_t size, uint32_t kind) {
    const char *texts[POINTERS];
    int count = 0;
    for (; count < POINTERS && plan.layouts[kind][1 + count]; count++)
        memcpy(&texts[count], record + plan.layouts[kind][1 + count], sizeof *texts);
    for (Monitor *monitor = monitors; monitor; monitor = monitor->next) {
        monitor->seen[kind]++;
        if (monitor->kinds >> kind & 1) queue_add(monitor->queue, record, size, texts, count);
    }
}

/* It runs inside msPTI's completion callback, where the records' own pointers are still valid. */
void live_buffer(const uint8_t *records, size_t valid) {
    size_t at = 0;
    uint32_t kind;
    pthread_mutex_lock(&lock);
    for (size_t size; monitors && (size = record_at(records, at, valid, &kind)); at += size)
        offer(records + at, size, kind);
    for (Monitor *monitor = monitors; monitor && at < valid; monitor = monitor->next) monitor->unreadable++;
    pthread_mutex_unlock(&lock);
}

/* A child has none of the threads that read the queues, and one of its parent's may have held any lock. */
void live_after_fork(void) {
    pthread_mutex_init(&lock, NULL);
    monitors = NULL;
    hooks_after_fork();
}

Monitor *dumpview_monitor_open(Queue *queue, uint64_t kinds) {
    Monitor *monitor = calloc(1, sizeof *monitor);
    if (!monitor) return NULL;
    pthread_mutex_lock(&lock);
    *monitor = (Monitor){.next = monitors, .queue = queue, .kinds = kinds};
    monitors = monitor;
    pthread_mutex_unlock(&lock);
    return monitor;
}

uint64_t dumpview_monitor_seen(Monitor *monitor, uint32_t kind) {
    pthread_mutex_lock(&lock);
    uint64_t seen = monitor->seen[kind];
    pthread_mutex_unlock(&lock);
    return seen;
}

/* Gives the number of unreadable buffers. */
uint64_t dumpview_monitor_close(Monitor *monitor) {
    pthread_mutex_lock(&lock);
    Monitor **link = &monitors;
    while (*link != monitor) link = &(*link)->next;
    *link = monitor->next;
    pthread_mutex_unlock(&lock);
    queue_close(monitor->queue);
    uint64_t unreadable = monitor->unreadable;
    free(monitor);
    return unreadable;
}
