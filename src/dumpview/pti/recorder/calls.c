/* The enters and exits of chosen calls. The program's threads put them in a ring and hold no lock meanwhile, so that
 * a thread of ours can write them out even when one of those is stopped by a signal. */
#include "recorder.h"

#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { CALLBACK_KIND = 100, ENTER = 0, RING = 1 << 15, LONGEST_NAME = 255 };

/* `Callback` in formats/schemas.py. The kind is 0 until the record is whole. */
typedef struct {
    uint32_t kind, site, domain, id;
    uint64_t time;
    uint32_t process, thread;
    uint64_t name;
} Call;

static Call ring[RING];
static uint64_t reserved, written; /* counts of records */
static pthread_mutex_t writing = PTHREAD_MUTEX_INITIALIZER;
static uint64_t open_calls;
static enum { NONE, BY_NAME, ALL } chosen[CALLBACK_DOMAINS][CALLBACK_IDS];
static int recording;
static uint32_t process;
static __thread uint32_t thread;

static uint64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    return time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;
}

static int is_chosen(uint32_t domain, uint32_t id, const char *name) {
    if (domain >= CALLBACK_DOMAINS || id >= CALLBACK_IDS || chosen[domain][id] == NONE) return 0;
    if (chosen[domain][id] == ALL || !name) return 1;
    for (size_t n = 0; n < plan.function_count; n++)
        if (plan.functions[n].id == id && !strcmp(plan.functions[n].name, name)) return 1;
    return 0;
}

void calls_begin(void) {
    memset(chosen, 0, sizeof chosen);
    for (size_t n = 0; n < plan.function_count; n++)
        chosen[plan.functions[n].domain][plan.functions[n].id] = plan.functions[n].name[0] ? BY_NAME : ALL;
    process = (uint32_t)getpid();
    open_calls = 0;
    STORE(recording, plan.function_count > 0);
}

void calls_add(uint32_t domain, uint32_t id, uint32_t site, const char *name) {
    if (!LOAD(recording) || !is_chosen(domain, id, name)) return;
    if (!thread) thread = (uint32_t)syscall(SYS_gettid);
    uint64_t number = ADD(reserved, 1);
    if (number % (RING / 4) == RING / 4 - 1) threads_write_calls();
    while (number - LOAD(written) >= RING) { /* the program waits for a slow disk, and nothing is lost */
        threads_write_calls();
        sleep_ms(1);
    }
    Call *call = &ring[number % RING];
    call->site = site;
    call->domain = domain;
    call->id = id;
    call->time = now();
    call->process = process;
    call->thread = thread;
    call->name = (uintptr_t)name;
    STORE(call->kind, CALLBACK_KIND);
}

typedef struct {
    uint64_t addresses[MOST_FUNCTIONS];
    char chunk[MOST_FUNCTIONS * (sizeof(uint64_t) + sizeof(uint32_t) + LONGEST_NAME)];
    size_t count, size;
} Names;

/* Gives 0 when there is no room for another name. */
static int add_name(Names *names, uint64_t address) {
    if (!address) return 1;
    for (size_t n = 0; n < names->count; n++)
        if (names->addresses[n] == address) return 1;
    if (names->count == MOST_FUNCTIONS) return 0;
    names->addresses[names->count++] = address;
    const char *text = (const char *)(uintptr_t)address;
    uint32_t length = (uint32_t)strnlen(text, LONGEST_NAME);
    char *end = mempcpy(names->chunk + names->size, &address, sizeof address);
    end = mempcpy(mempcpy(end, &length, sizeof length), text, length);
    names->size = end - names->chunk;
    return 1;
}

/* Writes whole records that lie side by side, and gives their count. */
static size_t write_some(uint64_t until) {
    static Names names;
    Call *first = &ring[written % RING];
    size_t count = 0;
    names.count = names.size = 0;
    while (written + count < until && first + count < ring + RING) {
        Call *call = first + count;
        if (!LOAD(call->kind) || !add_name(&names, call->name)) break;
        if (call->site == ENTER) open_calls++;
        else if (open_calls) open_calls--;
        count++;
    }
    if (count) file_put(CALLBACKS, first, count * sizeof *first, names.chunk, names.size);
    for (size_t n = 0; n < count; n++) first[n].kind = 0;
    STORE(written, written + count);
    return count;
}

void calls_write(void) {
    pthread_mutex_lock(&writing);
    uint64_t time = now(), until = LOAD(reserved); /* in this order: a record takes its time after its place */
    for (int waited = 0; written < until && waited < 20;) {
        if (write_some(until)) continue;
        sleep_ms(1); /* for a thread that is in the middle of its record */
        waited++;
    }
    if (written == until && open_calls && LOAD(recording)) file_put(ALIVE, &time, sizeof time, NULL, 0);
    pthread_mutex_unlock(&writing);
}

void calls_end(void) {
    calls_write();
    STORE(recording, 0);
    calls_write();
}

void calls_after_fork(void) {
    pthread_mutex_init(&writing, NULL);
    for (uint64_t number = written; number < reserved && number < written + RING; number++)
        ring[number % RING].kind = 0;
    written = reserved;
    recording = thread = 0;
}
