/* The queue of a monitor or a hook. live/queue.py is its other end. */
#include "live_queue.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { LONGEST_TEXT = 1 << 16 };

typedef struct Item {
    struct Item *next;
    uint32_t record_size, texts_size;
    char bytes[]; /* the record, then its texts, each with its NUL */
} Item;

struct Queue {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    Item *first, *last;
    uint64_t capacity, added, finished, dropped;
    int closed;
};

/* The sizes say how much room there is, and then how much of it was used. */
typedef struct {
    char *records, *texts;
    size_t records_size, texts_size;
} Batch;

Queue *dumpview_queue_new(uint64_t capacity) {
    Queue *queue = calloc(1, sizeof *queue);
    pthread_condattr_t monotonic;
    if (!queue) return NULL;
    queue->capacity = capacity;
    pthread_mutex_init(&queue->lock, NULL);
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&queue->changed, &monotonic);
    pthread_condattr_destroy(&monotonic);
    return queue;
}

static Item *new_item(const void *record, size_t size, const char *const *texts, int text_count) {
    size_t lengths[POINTERS], texts_size = 0;
    for (int n = 0; n < text_count; n++) {
        lengths[n] = texts[n] ? strnlen(texts[n], LONGEST_TEXT) : 0;
        texts_size += lengths[n] + 1;
    }
    Item *item = malloc(sizeof *item + size + texts_size);
    if (!item) return NULL;
    *item = (Item){NULL, size, texts_size};
    char *end = mempcpy(item->bytes, record, size);
    for (int n = 0; n < text_count; n++) {
        if (lengths[n]) end = mempcpy(end, texts[n], lengths[n]);
        *end++ = 0;
    }
    return item;
}

void queue_count_dropped(Queue *queue) { ADD(queue->dropped, 1); }

void queue_add(Queue *queue, const void *record, size_t size, const char *const *texts, int text_count) {
    pthread_mutex_lock(&queue->lock);
    int has_room = queue->added - queue->finished < queue->capacity;
    Item *item = has_room ? new_item(record, size, texts, text_count) : NULL;
    if (item) {
        if (queue->first) {
            queue->last->next = item;
        } else {
            queue->first = item;
            pthread_cond_signal(&queue->changed);
        }
        queue->last = item;
        queue->added++;
    } else {
        queue_count_dropped(queue);
    }
    pthread_mutex_unlock(&queue->lock);
}

int queue_is_idle(Queue *queue) {
    pthread_mutex_lock(&queue->lock);
    int idle = !queue->first;
    pthread_mutex_unlock(&queue->lock);
    return idle;
}

void queue_close(Queue *queue) {
    pthread_mutex_lock(&queue->lock);
    queue->closed = 1;
    pthread_cond_broadcast(&queue->changed);
    pthread_mutex_unlock(&queue->lock);
}

static void free_up_to(Queue *queue, uint64_t finished) {
    for (; queue->first && queue->finished < finished; queue->finished++) {
        Item *item = queue->first;
        queue->first = item->next;
        free(item);
    }
}

static int copy_out(const Item *item, Batch *batch) {
    Batch room = *batch;
    int count = 0;
    batch->records_size = batch->texts_size = 0;
    for (; item; item = item->next, count++) {
        if (batch->records_size + item->record_size > room.records_size) break;
        if (batch->texts_size + item->texts_size > room.texts_size) break;
        memcpy(batch->records + batch->records_size, item->bytes, item->record_size);
        memcpy(batch->texts + batch->texts_size, item->bytes + item->record_size, item->texts_size);
        batch->records_size += item->record_size;
        batch->texts_size += item->texts_size;
    }
    return count;
}

/* Gives the number of records copied, or -1 once the queue is closed and empty. Records stay in the queue until the
 * reader says that it has `finished` so many in all, so that a Ctrl-C in the reader loses none. */
int dumpview_queue_read(Queue *queue, uint64_t finished, Batch *batch, uint32_t wait_ms) {
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    uint64_t nanoseconds = deadline.tv_nsec + wait_ms * 1000000ull;
    deadline.tv_sec += nanoseconds / 1000000000;
    deadline.tv_nsec = nanoseconds % 1000000000;
    pthread_mutex_lock(&queue->lock);
    free_up_to(queue, finished);
    if (!queue->first && !queue->closed) pthread_cond_timedwait(&queue->changed, &queue->lock, &deadline);
    int count = !queue->first && queue->closed ? -1 : copy_out(queue->first, batch);
    pthread_mutex_unlock(&queue->lock);
    return count;
}

uint64_t dumpview_queue_dropped(Queue *queue) { return LOAD(queue->dropped); }

void dumpview_queue_free(Queue *queue) {
    free_up_to(queue, queue->added);
    pthread_cond_destroy(&queue->changed);
    pthread_mutex_destroy(&queue->lock);
    free(queue);
}
