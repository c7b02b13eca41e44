/* Our two threads. One flushes msPTI, whose own timer hands over full buffers only. The other writes the calls, and
 * goes on when msPTI is stuck. They also do the last flush, since a thread that is ending the program may be inside a
 * signal handler, or hold msPTI's lock. */
#include "recorder.h"

#include <errno.h>
#include <semaphore.h>
#include <signal.h>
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
        for (Ending ending = SIGNALLED; ending <= EXITING; ending++)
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

static int start(Worker *worker, void *(*work)(void *)) {
    if (worker->process == getpid()) return 0;
    pthread_t thread;
    sigset_t all, before;
    sem_init(&worker->woken, 0, 0);
    sigfillset(&all); /* the thread inherits this mask, and so takes none of the program's signals */
    pthread_sigmask(SIG_BLOCK, &all, &before);
    int failure = pthread_create(&thread, NULL, work, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (failure) return failure;
    pthread_setname_np(thread, "dumpview");
    pthread_detach(thread);
    worker->process = getpid();
    return 0;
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
