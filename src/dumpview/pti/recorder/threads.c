/* Our two threads. One flushes msPTI, whose own timer hands over full buffers only. The other writes the calls, and
 * goes on when msPTI is stuck. They also do the last flush, since a thread that is ending the program may be inside a
 * signal handler, or hold msPTI's lock. */
#include "recorder.h"

#include <dirent.h>
#include <errno.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { SIGNAL_PATIENCE_MS = 1000, EXIT_PATIENCE_MS = 10000 };

typedef struct {
    sem_t woken;
    pid_t process; /* in which it runs */
    uint64_t asked, done; /* counts of last flushes */
} Worker;

static Worker flusher, writer;
static int endings; /* a bit for each that was asked for */

void sleep_ms(long milliseconds) {
    struct timespec left = {milliseconds / 1000, milliseconds % 1000 * 1000000};
    while (nanosleep(&left, &left) && errno == EINTR) continue;
}

/* Gives 0 if the time ran out. */
static int wait_to_be_woken(Worker *worker) {
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    long nanoseconds = until.tv_nsec + plan.flush_ms % 1000 * 1000000;
    until.tv_sec += plan.flush_ms / 1000 + nanoseconds / 1000000000;
    until.tv_nsec = nanoseconds % 1000000000;
    return !sem_timedwait(&worker->woken, &until);
}

static void *flush_often(void *unused) {
    for (;;) {
        int woken = wait_to_be_woken(&flusher);
        uint64_t asked = LOAD(flusher.asked);
        int wanted = EXCHANGE(endings, 0);
        if (!woken) subscription_flush();
        for (Ending ending = SIGNALLED; ending <= UNLOADING; ending++)
            if (wanted & 1 << ending) subscription_finish(ending);
        STORE(flusher.done, asked);
    }
    return unused;
}

static void *write_often(void *unused) {
    for (;;) {
        wait_to_be_woken(&writer);
        uint64_t asked = LOAD(writer.asked);
        calls_write();
        STORE(writer.done, asked);
    }
    return unused;
}

/* Threads that start now inherit this mask, and so take none of the program's signals. The one that stays open is
 * never sent by Linux, and tells these threads from the program's. */
sigset_t threads_block_signals(void) {
    sigset_t mask, before;
    sigfillset(&mask);
    sigdelset(&mask, SIGSTKFLT);
    pthread_sigmask(SIG_SETMASK, &mask, &before);
    return before;
}

static int start_thread(void *(*work)(void *)) {
    pthread_t thread;
    sigset_t before = threads_block_signals();
    int failure = pthread_create(&thread, NULL, work, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (failure) return failure;
    pthread_setname_np(thread, "dumpview");
    pthread_detach(thread);
    return 0;
}

static int start(Worker *worker, void *(*work)(void *)) {
    if (worker->process == getpid()) return 0;
    sem_init(&worker->woken, 0, 0);
    int failure = start_thread(work);
    if (!failure) worker->process = getpid();
    return failure;
}

typedef struct {
    char name[16], state;
    unsigned long long blocked;
    int threads; /* of the whole process */
} Status;

static Status status_of(long thread) {
    Status status = {0};
    char path[64], line[256];
    sprintf(path, "/proc/self/task/%ld/status", thread);
    FILE *file = fopen(path, "re");
    while (file && fgets(line, sizeof line, file)) {
        sscanf(line, "Name: %15s", status.name);
        sscanf(line, "State: %c", &status.state);
        sscanf(line, "SigBlk: %llx", &status.blocked);
        sscanf(line, "Threads: %d", &status.threads);
    }
    if (file) fclose(file);
    return status;
}

/* msPTI starts DevProfTask from a thread of the program, so only its name tells it. */
static int is_the_programs(Status status) {
    unsigned long long open = 1ull << (SIGSTKFLT - 1) | 1ull << (SIGKILL - 1) | 1ull << (SIGSTOP - 1);
    return status.state != 'Z' && (~status.blocked & INT_MAX) != open && strcmp(status.name, "DevProfTask");
}

static sigset_t mask_of_main;

static void *exit_after_the_last(void *unused) {
    for (DIR *tasks; (tasks = opendir("/proc/self/task")); sleep_ms(50)) {
        int listed = 0, alive = 0;
        for (struct dirent *task; !alive && (task = readdir(tasks));) {
            if (task->d_name[0] == '.') continue;
            listed++;
            alive = is_the_programs(status_of(atol(task->d_name)));
        }
        closedir(tasks);
        if (alive || listed != status_of(getpid()).threads) continue; /* a listing can miss a thread */
        pthread_sigmask(SIG_SETMASK, &mask_of_main, NULL);
        exit(0);
    }
    return unused;
}

/* For a main thread that ends by itself. The process ends with its last thread, but ours and msPTI's never end. */
void threads_exit_after_the_last(void) {
    pthread_sigmask(SIG_BLOCK, NULL, &mask_of_main);
    start_thread(exit_after_the_last);
}

/* Threads that run already take up the plan's period. */
int threads_start(void) {
    int failure = start(&flusher, flush_often);
    if (!failure && plan.function_count) failure = start(&writer, write_often);
    if (!failure) sem_post(&flusher.woken);
    if (writer.process == getpid()) sem_post(&writer.woken);
    return failure;
}

void threads_write_calls(void) { sem_post(&writer.woken); }

static int ask(Worker *worker, long patience_ms) {
    if (worker->process != getpid()) return 1;
    uint64_t turn = ADD(worker->asked, 1) + 1;
    sem_post(&worker->woken);
    for (long waited = 0; waited < patience_ms && LOAD(worker->done) < turn; waited++) sleep_ms(1);
    return LOAD(worker->done) >= turn;
}

int threads_finish(Ending ending) {
    long patience_ms = ending <= SIGNALLED ? SIGNAL_PATIENCE_MS : EXIT_PATIENCE_MS;
    int in_time = ask(&writer, patience_ms);
    if (ending == CRASHING) return in_time;
    __atomic_fetch_or(&endings, 1 << ending, __ATOMIC_ACQ_REL);
    return ask(&flusher, patience_ms);
}
