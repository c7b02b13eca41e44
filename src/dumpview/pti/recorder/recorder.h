/* The recorder: one library, made of all the .c files here. `pti record` preloads it, and Python loads it with ctypes.
 * Functions named dumpview_* are for Python. What is declared here stays inside the library. */
#ifndef DUMPVIEW_RECORDER_H
#define DUMPVIEW_RECORDER_H
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>

#define LOAD(variable) __atomic_load_n(&(variable), __ATOMIC_ACQUIRE)
#define STORE(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_RELEASE)
#define ADD(variable, amount) __atomic_fetch_add(&(variable), amount, __ATOMIC_ACQ_REL)
#define EXCHANGE(variable, value) __atomic_exchange_n(&(variable), value, __ATOMIC_ACQ_REL)

enum { STRINGS = 1, BUFFER = 2, END = 3, CALLBACKS = 4, ALIVE = 6 }; /* chunk types, as in formats/schemas.py */
enum { KINDS = 64, POINTERS = 3, CALLBACK_DOMAINS = 3, CALLBACK_IDS = 64 };
enum { KIND_MARKER = 1, KIND_KERNEL = 2, KIND_API = 3, KIND_HCCL = 4, KIND_COMMUNICATION = 9 };
enum { RUNTIME_DOMAIN = 1, ID_SET_DEVICE = 1, ID_LAUNCH = 10 };
enum { MISSING_FUNCTION = 1000, NOT_LOADED = 1001 }; /* beside msPTI's results, as in results.py */
enum { MOST_FUNCTIONS = 128, LONGEST_FUNCTION = 64, LONGEST_HEAD = 1 << 16 };

/* What Python decided, as plan.py encodes it. */
typedef struct {
    char library[PATH_MAX], folder[PATH_MAX], suffix[16];
    char head[16]; /* the file's, up to the process id */
    size_t head_size;
    char settings[LONGEST_HEAD]; /* JSON, up to the program's name */
    char disabled_domains[LONGEST_HEAD]; /* each ends in a NUL */
    size_t disabled_size;
    uint32_t layouts[KINDS][1 + POINTERS]; /* a record's size, then its pointers' offsets or 0 */
    uint8_t kinds[KINDS]; /* 1 for those that are recorded */
    struct { uint32_t domain, id; char name[LONGEST_FUNCTION]; } functions[MOST_FUNCTIONS]; /* no name: all of the id */
    size_t function_count, buffer_size, flush_ms;
} Plan;

/* The rest of msPTI's struct is garbage. */
typedef struct {
    uint32_t site;
    const char *name;
} CallbackData;

typedef void Callback(void *user, uint32_t domain, uint32_t id, const CallbackData *data);

/* Why the last records are wanted. */
typedef enum {
    CRASHING = 1, /* only the calls: msPTI's own state cannot be trusted */
    SIGNALLED,
    VANISHING, /* _exit or exec, which run no destructor */
    EXITING,   /* before the exit handlers */
    UNLOADING, /* after them */
} Ending;

#pragma GCC visibility push(hidden)

/* plan.c */
extern Plan plan;
int plan_read(const char *text); /* 0 if it is not a plan */

/* file.c. What can fail gives an errno or 0. */
void file_begin(void);
int file_create(void);
int file_wanted(void);
void file_put(uint32_t type, const void *data, size_t size, const void *strings, size_t strings_size);
void file_count_refused_buffer(void);
int file_end_for_now(void);
void file_resume(void);
int file_end(void);
const char *file_path(void);
void file_after_fork(void);

/* buffers.c: msPTI's two buffer callbacks. */
void buffer_request(uint8_t **buffer, size_t *size, size_t *most_records);
void buffer_complete(uint8_t *buffer, size_t size, size_t valid);
/* Gives the size of the record at this offset: 0 at the end, and where the rest cannot be read. */
size_t record_at(const uint8_t *buffer, size_t at, size_t valid, uint32_t *kind);
extern int launches_seen, device_seen;

/* calls.c: the records of the Callback API. */
void calls_begin(void);
void calls_add(uint32_t domain, uint32_t id, uint32_t site, const char *name);
void calls_write(void);
void calls_end(void);
void calls_after_fork(void);

/* mspti.c. What can fail gives msPTI's result. */
int mspti_subscribe(Callback *callback);
void mspti_unsubscribe(void);
int mspti_use_kind(uint32_t kind, int on);
int mspti_use_callback(uint32_t domain, uint32_t id, int on);
int mspti_has_on(uint32_t kind);
int mspti_disable_domain(const char *name);
void mspti_disable_all(void);
int mspti_can_ask_the_driver(void);
void mspti_ask_the_driver(void);
void mspti_ask_for_kernels(void);
void mspti_flush(void);

/* preload.c */
extern int mspti_outlives_exit; /* its destructors were dropped */

/* subscription.c */
extern int forked; /* from a process that had subscribed */
void note_use(void);
void subscription_flush(void);
void subscription_finish(Ending ending);
int subscription_is_ours(void);
int subscription_give_up(void); /* 0 if a monitor or a hook still needs it */
void subscription_synchronized(void);

/* threads.c */
sigset_t threads_block_signals(void); /* gives the mask before */
int threads_start(void);
void threads_exit_after_the_last(void);
void threads_write_calls(void);
int threads_finish(Ending ending); /* safe in a signal handler; 0 if it was not done in time */
void sleep_ms(long milliseconds);

/* ending.c */
void watch_signals(void);
void watch_exit(void);
void before_ending(Ending ending);
void leave_early_at_exit(void);
void say(const char *level, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* live.c: monitors and hooks. */
/* For each activity buffer. On any thread, and perhaps under msPTI's lock. */
void live_buffer(const uint8_t *records, size_t valid);
/* For every callback that msPTI delivers, on the thread that made the call. */
void live_callback(uint32_t domain, uint32_t id, uint32_t site, const char *name);
void live_after_fork(void);
/* When the subscription ends, after its last buffer. */
void live_stopping(void);

#pragma GCC visibility pop

/* For Python and for starting.c. Results are msPTI's, or a negative errno. */
int dumpview_plan(const char *text);
int dumpview_join(void);
void dumpview_leave(void);
int dumpview_begin_recording(void);
const char *dumpview_failed_call(void);
#endif
