/* A bounded queue from msPTI's threads to one reader in Python. Whoever adds never waits for the reader. */
#include "recorder.h"

#pragma GCC visibility push(hidden)

typedef struct Queue Queue;

/* Copies the record and its texts, or counts it as dropped. A null text is an empty one. */
void queue_add(Queue *queue, const void *record, size_t size, const char *const *texts, int text_count);
void queue_count_dropped(Queue *queue);
int queue_is_idle(Queue *queue); /* whether the reader has finished with all that was added */
void queue_close(Queue *queue);  /* nothing may be added after this */

void hooks_after_fork(void);

#pragma GCC visibility pop
