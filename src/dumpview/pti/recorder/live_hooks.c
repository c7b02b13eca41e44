/* Hands intercepted calls to functions in Python.
 *
 * Taking the GIL here deadlocks if the thread that has it waits for this one: for a launch queue that this thread works
 * off, or for a lock that the caller holds, such as an allocator's. Having the GIL already is no help, as Python code
 * gives it away. So Python is entered only when the calling thread is the program's one Python thread. Every other call
 * goes into the hook's queue. */
#include "live_queue.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { SITES = 2, MOST_IN_PLACE = 16 };

/* This library also loads into programs without Python, so it is handed what it needs, in this order. */
typedef struct {
    int (*Py_IsInitialized)(void);
    void *(*PyGILState_GetThisThreadState)(void);
    void *(*PyInterpreterState_ThreadHead)(void *);
    void *(*PyThreadState_Next)(void *);
    int (*PyGILState_Ensure)(void);
    void (*PyGILState_Release)(int);
    void *(*PyObject_CallFunction)(void *, const char *, ...);
    void (*Py_DecRef)(void *);
    void (*PyErr_Fetch)(void **, void **, void **);
    void (*PyErr_Restore)(void *, void *, void *);
    void (*PyErr_Clear)(void);
    int (*PyErr_ExceptionMatches)(void *);
    int (*PyErr_CheckSignals)(void);
    int (*Py_AddPendingCall)(int (*)(void *), void *);
    void *interpreter, *recursion_error, *dispatch; /* all of which live for ever */
} Python;

typedef struct {
    void *type, *value, *traceback;
} Exception;

/* Its name is its one text. */
typedef struct {
    uint64_t timestamp, thread, domain, id, site;
} Call;

typedef struct {
    uint64_t ids[CALLBACK_DOMAINS], sites; /* a bit for each that is wanted */
    const char *left_out; /* names that share a wanted id, each with its NUL, up to an empty one; Python keeps them */
} Choice;

typedef struct Hook {
    struct Hook *next;
    Queue *queue;
    uint64_t number;
    Choice choice;
    void *reader; /* the state of the Python thread that reads the queue */
    int behind;   /* a call of a Python thread may be in the queue, and must not be overtaken */
} Hook;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* never held while waiting for the GIL */
static Hook *hooks;
static Python python;
static int python_is_usable;
static __thread int in_hook; /* the calls that a hook makes itself are not handed to hooks */

/* What a signal handler raised while we were in Python, such as KeyboardInterrupt. The GIL guards both. */
static Exception interruption;
static int interruption_is_scheduled;

static int raise_interruption(void *unused) {
    (void)unused;
    interruption_is_scheduled = 0;
    if (in_hook || !interruption.type) return 0;
    Exception raised = interruption;
    interruption = (Exception){0};
    python.PyErr_Restore(raised.type, raised.value, raised.traceback);
    return -1;
}

static void keep_interruption(void) {
    if (interruption.type) python.PyErr_Clear();
    else python.PyErr_Fetch(&interruption.type, &interruption.value, &interruption.traceback);
}

static void count_dropped(uint64_t number) {
    pthread_mutex_lock(&lock);
    for (Hook *hook = hooks; hook; hook = hook->next)
        if (hook->number == number) queue_count_dropped(hook->queue);
    pthread_mutex_unlock(&lock);
}

/* `dispatch` deals with the errors of the user's function. What gets past it is the program's own, and is raised as
 * soon as the program is back in Python. */
static void call_in_place(uint64_t number, const Call *call, const char *name) {
    Exception pending;
    in_hook = 1;
    int gil = python.PyGILState_Ensure();
    python.PyErr_Fetch(&pending.type, &pending.value, &pending.traceback);
    if (python.PyErr_CheckSignals()) keep_interruption();
    void *result = python.PyObject_CallFunction(python.dispatch, "Ky(KKKKK)", number, name, call->timestamp,
                                                call->thread, call->domain, call->id, call->site);
    if (result) {
        python.Py_DecRef(result);
    } else if (python.PyErr_ExceptionMatches(python.recursion_error)) { /* the program left no room on the stack */
        python.PyErr_Clear();
        count_dropped(number);
    } else {
        keep_interruption();
    }
    if (interruption.type && !interruption_is_scheduled)
        interruption_is_scheduled = !python.Py_AddPendingCall(raise_interruption, NULL);
    python.PyErr_Restore(pending.type, pending.value, pending.traceback);
    python.PyGILState_Release(gil);
    in_hook = 0;
}

static int is_reader(const void *thread) {
    for (Hook *hook = hooks; hook; hook = hook->next)
        if (hook->reader == thread) return 1;
    return 0;
}

/* This needs no GIL: it looks only into the states of this thread and of open hooks' readers, which cannot go away. */
static int is_only_python_thread(void *own) {
    void *thread = python.PyInterpreterState_ThreadHead(python.interpreter);
    while (thread && (thread == own || is_reader(thread))) thread = python.PyThreadState_Next(thread);
    return !thread;
}

static Call call_now(uint32_t domain, uint32_t id, uint32_t site) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (Call){now.tv_sec * 1000000000ull + now.tv_nsec, syscall(SYS_gettid), domain, id, site};
}

static int is_chosen(const Choice *choice, const Call *call, const char *name) {
    if (!(choice->ids[call->domain] >> call->id & 1) || !(choice->sites >> call->site & 1)) return 0;
    for (const char *other = choice->left_out; *other; other += strlen(other) + 1)
        if (!strcmp(other, name)) return 0;
    return 1;
}

void live_callback(uint32_t domain, uint32_t id, uint32_t site, const char *name) {
    if (!LOAD(hooks) || in_hook) return;
    if (domain >= CALLBACK_DOMAINS || id >= CALLBACK_IDS || site >= SITES) return;
    int callers_errno = errno, count = 0;
    uint64_t in_place[MOST_IN_PLACE];
    if (!name) name = "";
    Call call = call_now(domain, id, site);
    pthread_mutex_lock(&lock);
    void *own = python_is_usable && python.Py_IsInitialized() ? python.PyGILState_GetThisThreadState() : NULL;
    int safe = own && is_only_python_thread(own);
    for (Hook *hook = hooks; hook; hook = hook->next) {
        if (!is_chosen(&hook->choice, &call, name)) continue;
        if (hook->behind && queue_is_idle(hook->queue)) hook->behind = 0;
        if (safe && !hook->behind && count < MOST_IN_PLACE) {
            in_place[count++] = hook->number;
        } else {
            queue_add(hook->queue, &call, sizeof call, &name, 1);
            if (own) hook->behind = 1;
        }
    }
    pthread_mutex_unlock(&lock);
    /* Hooks nest like their blocks: the newest is the last to see an enter, and the first to see an exit. */
    for (int n = 0; n < count; n++) call_in_place(in_place[site ? n : count - 1 - n], &call, name);
    errno = callers_errno;
}

/* The process may be on its way out through a C exit(). */
void live_stopping(void) {
    pthread_mutex_lock(&lock);
    python_is_usable = 0;
    pthread_mutex_unlock(&lock);
}

void hooks_after_fork(void) {
    pthread_mutex_init(&lock, NULL);
    hooks = NULL;
}

void dumpview_hooks_use(const Python *given) {
    pthread_mutex_lock(&lock);
    if (!python.dispatch) python = *given;
    python_is_usable = 1;
    pthread_mutex_unlock(&lock);
}

/* To be called by the thread that will read the queue, which must live until the hook is closed. */
Hook *dumpview_hook_open(Queue *queue, uint64_t number, const Choice *choice) {
    Hook *hook = malloc(sizeof *hook);
    if (!hook) return NULL;
    in_hook = 1;
    pthread_mutex_lock(&lock);
    *hook = (Hook){hooks, queue, number, *choice, python.PyGILState_GetThisThreadState(), 0};
    STORE(hooks, hook);
    pthread_mutex_unlock(&lock);
    return hook;
}

void dumpview_hook_close(Hook *hook) {
    pthread_mutex_lock(&lock);
    Hook **link = &hooks;
    while (*link != hook) link = &(*link)->next;
    STORE(*link, hook->next);
    pthread_mutex_unlock(&lock);
    queue_close(hook->queue);
    free(hook);
}
