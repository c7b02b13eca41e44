/* Device records: they wait in the driver, and a thread of the library fetches them. */

typedef union { u32 kind; Kernel kernel; Hccl hccl; Communication communication; } DeviceRecord;
typedef struct { DeviceRecord *records; size_t count, room; } Queue;

static enum { PROMPT, HANDS_OVER, DROPS, NO_DEVICE } driver;
static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER, reading_lock = PTHREAD_MUTEX_INITIALIZER;
static Queue queue;
static _Atomic size_t pending;
static _Atomic bool collecting, polling, unloading, cann_ended;
static pid_t polling_process;

static void choose_driver(const char *name) {
    if (!name || !*name) driver = PROMPT;
    else if (!strcmp(name, "hands_over")) driver = HANDS_OVER;
    else if (!strcmp(name, "drops")) driver = DROPS;
    else if (!strcmp(name, "none")) driver = NO_DEVICE;
    else abort();
}

/* As a static object in a C++ function: made at the first launch, so `exit` destroys it before it runs any handler
 * that was registered earlier. Each device record needs it. */
static const size_t *_Atomic record_sizes;

static void destroy_launch_state(void) { record_sizes = (const size_t *)UNMAPPED; }

static void end_cann(int status, void *unused) { cann_ended = true; }

static void use_driver(void) {
    if (cann_ended) abort();
}

static void make_launch_state(void) {
    static const size_t sizes[] = {
        [KERNEL] = sizeof(Kernel), [HCCL] = sizeof(Hccl), [COMMUNICATION] = sizeof(Communication)};
    record_sizes = sizes;
    atexit(destroy_launch_state);
    if (getenv("STAND_IN_CANN_ENDS")) on_exit(end_cann, NULL); /* not atexit, as this stands for another library's */
}

static void emit_from_device(const DeviceRecord *record) { emit(record, record_sizes[record->kind]); }

static void run_on_device(DeviceRecord record) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_launch_state);
    if (!collecting || !wanted(record.kind) || driver == NO_DEVICE) return;
    if (quick && driver == PROMPT) return emit_from_device(&record);
    pthread_mutex_lock(&queue_lock);
    if (queue.count == queue.room) {
        queue.room = queue.room * 2 + 64;
        queue.records = realloc(queue.records, queue.room * sizeof record);
    }
    queue.records[queue.count++] = record;
    pending++;
    pthread_mutex_unlock(&queue_lock);
}

static void empty_driver(bool keep) {
    use_driver();
    pthread_mutex_lock(&reading_lock);
    pthread_mutex_lock(&queue_lock);
    Queue taken = queue;
    queue = (Queue){0};
    pthread_mutex_unlock(&queue_lock);
    for (size_t n = 0; keep && n < taken.count; n++) emit_from_device(&taken.records[n]);
    free(taken.records);
    pending -= taken.count;
    pthread_mutex_unlock(&reading_lock);
}

static void read_driver(void) { empty_driver(true); }

static void *poll_driver(void *unused) {
    pthread_setname_np(pthread_self(), "poller");
    while (!unloading) {
        usleep(2000);
        if (pending && driver == PROMPT && !cann_ended) read_driver();
    }
    polling = false;
    return unused;
}

static void *watch_device(void *unused) {
    for (;;) pause();
    return unused;
}

/* Setting a device starts one more thread, from the program's. */
static void set_device(void) {
    static _Atomic int devices;
    pthread_t thread;
    if (collecting && !devices++ && !pthread_create(&thread, NULL, watch_device, NULL))
        pthread_setname_np(thread, "DevProfTask");
}

static bool start_driver(void) {
    pthread_t thread;
    collecting = true;
    if (polling) return true;
    polling_process = getpid();
    polling = true;
    return !pthread_create(&thread, NULL, poll_driver, NULL);
}

static void stop_driver(void) {
    const char *milliseconds = getenv("STAND_IN_UNSUBSCRIBE_MS");
    collecting = false;
    if (milliseconds) usleep(atoi(milliseconds) * 1000);
    empty_driver(driver != DROPS);
}

/* As a static object's destructor. It waits for its thread, which a forked child does not have. */
static void unload(void) {
    if (getpid() == polling_process) unloading = true;
    while (polling) usleep(500);
}

void stand_in_synchronize(void) {
    while (pending && driver == PROMPT) usleep(100);
}
