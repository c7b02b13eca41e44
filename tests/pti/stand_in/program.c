/* A kernel author's test program. Its arguments are steps, taken in order: `program launch 100 sync exit 3`.
 * After the last step it returns 0 from main. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

int aclrtLaunchKernel(const char *name), aclrtSynchronizeStream(const char *unused), rtSetDevice(int device);

enum { MOST_THREADS = 64, CHILD_MS = 10000, FAILED = 99 };
static _Atomic int busy;

static void *function(const char *name) {
    void *found = dlsym(RTLD_DEFAULT, name);
    if (found) return found;
    fprintf(stderr, "program: no function %s\n", name);
    _exit(FAILED);
}

static void open_device(void) {
    static _Atomic int opened;
    if (!opened) opened = !rtSetDevice(0);
}

static void call(const char *name) {
    open_device();
    ((int (*)(const char *))function(name))("add");
}

static void *launch(void *count) {
    open_device();
    for (long n = 0; n < (long)count; n++) aclrtLaunchKernel("add");
    return NULL;
}

static void launch_on_threads(int count, long launches) {
    pthread_t threads[MOST_THREADS];
    for (int n = 0; n < count; n++) pthread_create(&threads[n], NULL, launch, (void *)launches);
    for (int n = 0; n < count; n++) pthread_join(threads[n], NULL);
}

static void time_launches(long count) {
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    launch((void *)count);
    clock_gettime(CLOCK_MONOTONIC, &end);
    printf("%.1f\n", ((end.tv_sec - start.tv_sec) * 1e9 + (end.tv_nsec - start.tv_nsec)) / count);
}

static long launches_at_exit;

static void launch_at_exit(void) {
    launch((void *)launches_at_exit);
    if (launches_at_exit) aclrtSynchronizeStream(NULL);
    puts("handler");
}

static void *outlive_main(void *main_thread) {
    pthread_join((pthread_t)main_thread, NULL);
    usleep(100000); /* time for a recorder to end the process too early */
    launch((void *)5);
    aclrtSynchronizeStream(NULL);
    puts("worker");
    return NULL;
}

static void end_main_thread(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, outlive_main, (void *)pthread_self());
    pthread_exit(NULL);
}

static void *leave(void *status) { exit((long)status); }

static void exit_on_thread(long status) {
    pthread_t thread;
    pthread_create(&thread, NULL, leave, (void *)status);
    pthread_join(thread, NULL);
}

/* The alarm ends a child that hangs, so that no test leaves one behind. */
static pid_t start_child(void) {
    const char *given = getenv("PROGRAM_CHILD_MS");
    long limit = given ? atol(given) : CHILD_MS;
    pid_t child = fork();
    if (!child) setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {limit / 1000, limit % 1000 * 1000}}, NULL);
    return child;
}

static int wait_for(pid_t child) {
    int status;
    if (waitpid(child, &status, 0) != child) _exit(FAILED);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

static void fork_children(int count) {
    for (int n = 0; n < count; n++) {
        pid_t child = start_child();
        if (!child) exit(n % 64);
        int status = wait_for(child);
        if (status == n % 64) continue;
        fprintf(stderr, "program: child %d ended with %d\n", n, status);
        _exit(FAILED);
    }
}

static void *launch_while_busy(void *launched) {
    for (; busy; usleep(50)) {
        launch((void *)10);
        *(long *)launched += 10;
    }
    return NULL;
}

static void fork_under_load(int count) {
    pthread_t threads[2];
    long launched[2] = {0};
    busy = 1;
    for (int n = 0; n < 2; n++) pthread_create(&threads[n], NULL, launch_while_busy, &launched[n]);
    fork_children(count);
    busy = 0;
    for (int n = 0; n < 2; n++) pthread_join(threads[n], NULL);
    printf("launched %ld\n", launched[0] + launched[1]);
}

static void hang_in(const char *name) {
    ((void (*)(const char *))function("stand_in_block"))(name);
    call(name);
}

static void subscribe(void) {
    void *handle;
    printf("subscribe %d\n", ((int (*)(void **, void *, void *))function("msptiSubscribe"))(&handle, NULL, NULL));
}

static void mark(const char *name) {
    open_device();
    ((void (*)(const char *, const char *))function("stand_in_mark"))(name, "default");
}

static void close_all(void) {
    for (int descriptor = 3; descriptor < 4096; descriptor++) close(descriptor);
}

static void await_line(void) {
    puts("waiting");
    fflush(stdout);
    for (int byte = 0; byte != '\n' && byte != EOF;) byte = getchar();
}

#define STEP(name) (!strcmp(step, name))
#define WORD (*++argv)
#define NUMBER atol(WORD)

int main(int argc, char **argv) {
    for (const char *step; (step = WORD); fflush(stdout)) {
        if (STEP("launch")) launch((void *)NUMBER);
        else if (STEP("time")) time_launches(NUMBER); /* prints the nanoseconds of one launch */
        else if (STEP("threads")) { /* threads COUNT LAUNCHES_OF_EACH */
            int count = NUMBER;
            launch_on_threads(count, NUMBER);
        }
        else if (STEP("sync")) aclrtSynchronizeStream(NULL);
        else if (STEP("call")) call(WORD);
        else if (STEP("hang")) hang_in(WORD); /* prints "blocked" inside the call */
        else if (STEP("mark")) mark(WORD);
        else if (STEP("print")) puts(WORD);
        else if (STEP("warn")) fprintf(stderr, "%s\n", WORD);
        else if (STEP("sleep")) usleep(NUMBER * 1000);
        else if (STEP("wait")) await_line();
        else if (STEP("return")) return NUMBER;
        else if (STEP("exit")) exit(NUMBER);
        else if (STEP("thread-exit")) exit_on_thread(NUMBER);
        else if (STEP("_exit")) _exit(NUMBER);
        else if (STEP("quick_exit")) quick_exit(NUMBER);
        else if (STEP("pthread_exit")) end_main_thread(); /* another thread then launches 5 kernels */
        else if (STEP("atexit")) launches_at_exit = NUMBER, atexit(launch_at_exit);
        else if (STEP("abort")) abort();
        else if (STEP("raise")) raise(NUMBER);
        else if (STEP("fork")) fork_children(NUMBER); /* each calls exit */
        else if (STEP("fork-busy")) fork_under_load(NUMBER);
        else if (STEP("child")) { /* a forked child takes the remaining steps */
            pid_t child = start_child();
            if (child) return printf("child %d\n", wait_for(child)) < 0;
        }
        else if (STEP("system")) printf("system %d\n", system(WORD));
        else if (STEP("exec")) return execvp(argv[1], argv + 1) ? FAILED : 0; /* the remaining words */
        else if (STEP("setenv")) putenv(WORD);
        else if (STEP("unsetenv")) unsetenv(WORD);
        else if (STEP("subscribe")) subscribe();
        else if (STEP("close-all")) close_all();
        else {
            fprintf(stderr, "program: no step %s\n", step);
            return FAILED;
        }
    }
    return 0;
}
