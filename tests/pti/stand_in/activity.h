/* Activity records, the buffers that they go to, and the ids that join them. */

enum { MARKER = 1, KERNEL, API, HCCL, MEMORY, MEMSET, MEMCPY, EXTERNAL, COMMUNICATION, LAST_KIND = 12 };

#define RECORD struct __attribute__((packed, aligned(8)))
typedef uint32_t u32;
typedef uint64_t u64;
typedef RECORD { u32 kind, flag, source; u64 time, id; u32 pid, tid; const char *name, *domain; } Marker;
typedef RECORD { u32 kind; u64 start, end; u32 device, stream; u64 id; const char *type, *name; } Kernel;
typedef RECORD { u32 kind; u64 start, end; u32 pid, tid; u64 id; const char *name; } Api;
typedef RECORD { u32 kind; u64 start, end; u32 device, stream; double bandwidth; const char *name, *group; } Hccl;
typedef RECORD { u32 kind, release, memory; u64 id, start, end, address, bytes; u32 pid, device, stream; } Memory;
typedef RECORD { u32 kind, how; u64 bytes, start, end; u32 device, stream; u64 id; uint8_t async; } Transfer;
typedef RECORD { u32 kind, stack; u64 external, id; } External;
typedef RECORD {
    u32 kind, type; u64 count; u32 device, stream; u64 start, end; const char *algorithm, *name, *group; u64 id;
} Communication;
typedef struct { uint8_t *data; size_t size, used; } Buffer;

static pthread_mutex_t buffer_lock = PTHREAD_MUTEX_INITIALIZER; /* a forked child inherits it as it is */
static void (*request)(uint8_t **, size_t *, size_t *), (*complete)(uint8_t *, size_t, size_t);
static Buffer current;
static _Atomic int delivering;
static _Atomic bool enabled[LAST_KIND + 1];

static u64 now(void) {
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    return time.tv_sec * 1000000000ull + time.tv_nsec;
}

/* Asked once for each thread, so that two system calls do not outweigh what the benchmark measures. */
static __thread struct { u32 pid, tid; } caller;

static void forget_caller(void) { caller.pid = 0; }

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(NULL, NULL, forget_caller); }

static void identify_caller(void) {
    if (caller.pid) return;
    caller.pid = getpid();
    caller.tid = syscall(SYS_gettid);
}

/* Strings last until the process ends. One text can have several addresses. */
static const char *kept(const char *text) {
    static __thread const char *last;
    if (!last || strcmp(last, text)) last = strdup(text);
    return last;
}

static bool wanted(u32 kind) { return subscribed && enabled[kind]; }

static void *deliver(void *pointer) {
    Buffer *full = pointer;
    if (!quick) usleep(rand() % 300); /* so that buffers arrive in any order */
    complete(full->data, full->size, full->used);
    free(full);
    delivering--;
    return NULL;
}

static void emit(const void *record, size_t size) {
    if (!wanted(*(const u32 *)record) || !request) return;
    pthread_mutex_lock(&buffer_lock);
    if (current.data && current.used * 10 >= current.size * 8) {
        pthread_t thread;
        delivering++;
        if (pthread_create(&thread, NULL, deliver, memcpy(malloc(sizeof current), &current, sizeof current))) abort();
        pthread_detach(thread);
        current.data = NULL;
    }
    if (!current.data) {
        size_t most;
        request(&current.data, &current.size, &most);
        current.used = 0;
    }
    if (current.data) {
        memcpy(current.data + current.used, record, size);
        current.used += size;
    } else {
        complete(NULL, 0, 0);
    }
    pthread_mutex_unlock(&buffer_lock);
}

int msptiActivityRegisterCallbacks(void *requester, void *completer) {
    if (!requester || !completer) return INVALID_PARAMETER;
    complete = completer;
    request = requester;
    return SUCCESS;
}

/* It does not ask the driver for more. */
int msptiActivityFlushAll(u32 flag) {
    pthread_mutex_lock(&buffer_lock);
    if (current.data) complete(current.data, current.size, current.used);
    current.data = NULL;
    while (delivering) usleep(100);
    pthread_mutex_unlock(&buffer_lock);
    return SUCCESS;
}

enum { STACKS = 8 };
static pthread_mutex_t stack_lock = PTHREAD_MUTEX_INITIALIZER;
static struct { u64 *ids; size_t depth; } stacks[STACKS]; /* shared by all threads */
static _Atomic size_t pushed;
static _Atomic u64 last_id;

int msptiActivityPushExternalCorrelationId(u32 kind, u64 id) {
    kind %= STACKS;
    pthread_mutex_lock(&stack_lock);
    stacks[kind].ids = realloc(stacks[kind].ids, (stacks[kind].depth + 1) * sizeof id);
    stacks[kind].ids[stacks[kind].depth++] = id;
    pushed++;
    pthread_mutex_unlock(&stack_lock);
    return SUCCESS;
}

int msptiActivityPopExternalCorrelationId(u32 kind, u64 *last) {
    if (!last) return INVALID_PARAMETER;
    kind %= STACKS;
    pthread_mutex_lock(&stack_lock);
    int result = stacks[kind].depth ? SUCCESS : STACK_EMPTY;
    if (result == SUCCESS) {
        *last = stacks[kind].ids[--stacks[kind].depth];
        pushed--;
    }
    pthread_mutex_unlock(&stack_lock);
    return result;
}

static u64 next_id(void) {
    u64 id = ++last_id;
    if (!pushed) return id;
    pthread_mutex_lock(&stack_lock);
    for (u32 kind = 0; kind < STACKS; kind++) {
        size_t depth = stacks[kind].depth;
        if (depth) emit(&(External){EXTERNAL, kind, stacks[kind].ids[depth - 1], id}, sizeof(External));
    }
    pthread_mutex_unlock(&stack_lock);
    return id;
}
