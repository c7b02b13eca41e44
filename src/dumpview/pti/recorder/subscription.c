/* The process's one subscription to msPTI, which a recording, monitors and hooks share. */
#include "recorder.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { SETTLE_MS = 100 }; /* what the last kernels' records need to arrive */

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* held around every call into msPTI */
static pid_t subscriber;
static int users, used;
static int exiting; /* the exit handlers have begun, so CANN may be gone */
static __thread int locked_for_fork;
int forked;

/* The id tells the subscriber from a child of vfork, which shares its memory. */
int subscription_is_ours(void) { return LOAD(subscriber) == getpid(); }

int dumpview_forked(void) { return forked; }

void note_use(void) {
    if (!LOAD(used) && !EXCHANGE(used, 1) && !forked) watch_signals();
}

static void called(void *unused, uint32_t domain, uint32_t id, const CallbackData *data) {
    static int warned;
    int before = errno, launch = domain == RUNTIME_DOMAIN && id == ID_LAUNCH;
    if (!forked) {
        note_use();
        if (launch && !LOAD(launches_seen)) STORE(launches_seen, 1);
        calls_add(domain, id, data->site, data->name);
        live_callback(domain, id, data->site, data->name);
    } else if (launch && !EXCHANGE(warned, 1)) {
        say("warning", "process %d launches kernels, but is not recorded, because it was forked", (int)getpid());
    }
    errno = before;
}

/* A child forked during a flush would inherit msPTI's lock, held for ever. A stuck flush must not stop forks. */
static void before_fork(void) {
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec += 5;
    locked_for_fork = !forked && !pthread_mutex_timedlock(&lock, &until);
}

static void in_parent(void) {
    if (locked_for_fork) pthread_mutex_unlock(&lock);
}

static void in_child(void) {
    int before = errno;
    pthread_mutex_init(&lock, NULL);
    if (subscriber) forked = 1;
    subscriber = 0;
    file_after_fork();
    calls_after_fork();
    live_after_fork();
    if (!mspti_outlives_exit) leave_early_at_exit();
    errno = before;
}

static void watch_forks(void) { pthread_atfork(before_fork, in_parent, in_child); }

/* msPTI starts threads of its own, which inherit the mask. */
static sigset_t take_lock(void) {
    pthread_mutex_lock(&lock);
    return threads_block_signals();
}

static int release_lock(sigset_t mask, int result) {
    pthread_mutex_unlock(&lock);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return result;
}

static int subscribe(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int result = mspti_subscribe(called);
    if (result) return result;
    if ((result = threads_start())) {
        mspti_unsubscribe();
        return -result;
    }
    pthread_once(&once, watch_forks);
    watch_exit();
    STORE(used, 0);
    STORE(subscriber, getpid());
    return 0;
}

/* A process that did nothing need not wait. With API records on, no launch goes unnoticed. */
static void collect_late_records(void (*ask_the_driver)(void)) {
    if (!exiting && !LOAD(used) && !mspti_has_on(KIND_API)) ask_the_driver();
    if (!LOAD(used)) return;
    sleep_ms(SETTLE_MS);
    if (!exiting) ask_the_driver();
    mspti_flush();
}

static void unsubscribe(int process_goes_on) {
    collect_late_records(mspti_ask_the_driver);
    if (!exiting && (process_goes_on || LOAD(used))) mspti_unsubscribe(); /* this can take a second */
    mspti_flush();
    if (!exiting) mspti_disable_all();
    users = 0;
    live_stopping();
}

int dumpview_plan(const char *text) {
    sigset_t mask = take_lock();
    return release_lock(mask, plan_read(text));
}

/* What was made until now is handed over, as it is not for the one who joins. */
int dumpview_join(void) {
    sigset_t mask = take_lock();
    if (users) collect_late_records(mspti_ask_for_kernels);
    int result = users ? 0 : subscribe();
    if (!result) users++;
    return release_lock(mask, result);
}

/* What was made until now is handed over. */
void dumpview_leave(void) {
    if (!subscription_is_ours()) return;
    pthread_mutex_lock(&lock);
    if (users == 1) {
        unsubscribe(1);
        STORE(subscriber, 0);
    } else if (users) {
        users--;
        collect_late_records(mspti_ask_for_kernels);
    }
    pthread_mutex_unlock(&lock);
}

/* An exit handler that waits for the device shows that CANN is still there, and nothing later will. */
void subscription_synchronized(void) {
    if (!LOAD(exiting) || !subscription_is_ours()) return;
    sigset_t mask = take_lock();
    if (users) mspti_ask_for_kernels();
    release_lock(mask, 0);
}

int dumpview_use_kind(uint32_t kind, int on) {
    if (!subscription_is_ours()) return 0;
    sigset_t mask = take_lock();
    return release_lock(mask, users ? mspti_use_kind(kind, on) : 0);
}

int dumpview_use_callback(uint32_t domain, uint32_t id, int on) {
    if (!subscription_is_ours()) return 0;
    sigset_t mask = take_lock();
    return release_lock(mask, users ? mspti_use_callback(domain, id, on) : 0);
}

void subscription_flush(void) {
    if (!subscription_is_ours()) return;
    pthread_mutex_lock(&lock);
    if (users) mspti_flush();
    pthread_mutex_unlock(&lock);
}

void dumpview_flush(void) { subscription_flush(); }

/* Launches are always watched, to tell an idle process and to notice when no kernel follows. */
static void use_planned(int on) {
    for (uint32_t kind = 0; kind < KINDS; kind++)
        if (plan.kinds[kind] && mspti_use_kind(kind, on)) plan.kinds[kind] = 0;
    for (size_t n = 0; n < plan.function_count; n++)
        mspti_use_callback(plan.functions[n].domain, plan.functions[n].id, on);
    mspti_use_callback(RUNTIME_DOMAIN, ID_LAUNCH, on);
}

static int begin_recording(void) {
    const char *names = plan.disabled_domains;
    for (const char *name = names; name < names + plan.disabled_size; name += strlen(name) + 1) {
        int result = mspti_disable_domain(name);
        if (result) return result;
    }
    int failure = threads_start();
    if (failure) return -failure;
    if (LOAD(used)) { /* by a monitor, whose earlier records are not part of this */
        mspti_flush();
        watch_signals();
    }
    launches_seen = device_seen = 0;
    file_begin();
    calls_begin();
    use_planned(1);
    return 0;
}

int dumpview_begin_recording(void) {
    sigset_t mask = take_lock();
    return release_lock(mask, begin_recording());
}

int dumpview_create_file(void) { return file_create(); }

const char *dumpview_path(void) { return file_path(); }

/* msPTI reports success in all of these cases. */
const char *dumpview_silence(void) {
    if (!plan.kinds[KIND_KERNEL] || !LOAD(launches_seen) || LOAD(device_seen)) return NULL;
    return "kernels were launched, but msPTI gave no kernel record. There may be no device, the chip may be one that "
           "msPTI does not support, or the driver may have refused to profile";
}

/* After `dumpview_leave`, which hands over the last records. Gives the errno of the first write that failed, or 0. */
int dumpview_end_recording(void) {
    pthread_mutex_lock(&lock);
    if (users && file_wanted()) use_planned(0);
    calls_end();
    int failure = file_end();
    pthread_mutex_unlock(&lock);
    return failure;
}

static void report(int failure) {
    static int reported;
    if (!failure && !dumpview_silence()) return;
    if (EXCHANGE(reported, 1)) return;
    if (failure) say("error", "%s: %s; the recording ends early", file_path(), strerror(failure));
    else say("warning", "process %d: %s", (int)getpid(), dumpview_silence());
}

static void end_everything(int process_goes_on) {
    int recording = file_wanted();
    unsubscribe(process_goes_on);
    calls_end();
    int failure = file_end();
    if (recording) report(failure);
}

int subscription_give_up(void) {
    if (!subscription_is_ours()) return 0;
    sigset_t mask = take_lock();
    int alone = users == 1;
    if (alone) {
        end_everything(1);
        STORE(subscriber, 0);
    }
    return release_lock(mask, alone);
}

void subscription_finish(Ending ending) {
    pthread_mutex_lock(&lock);
    if (users && ending == SIGNALLED) {
        mspti_flush();
        if (!exiting) mspti_ask_the_driver();
        mspti_flush();
        calls_write();
    } else if (users && ending == VANISHING) {
        collect_late_records(mspti_ask_the_driver);
        calls_write();
        int failure = file_end_for_now();
        if (file_wanted()) report(failure);
    } else if (users && ending == EXITING && mspti_outlives_exit && mspti_can_ask_the_driver()) {
        /* Any other msPTI has to be stopped now: it is about to be destroyed, or only stopping brings the rest. */
        if (!exiting) collect_late_records(mspti_ask_the_driver);
        STORE(exiting, 1);
        live_stopping();
    } else if (users) {
        if (ending == UNLOADING) STORE(exiting, 1);
        end_everything(0);
    }
    pthread_mutex_unlock(&lock);
}

/* For Python's own atexit, which runs long before C's. */
void dumpview_finish(void) { before_ending(EXITING); }
