/* The recording's file. It is made for the first records. Nothing here allocates, so it works after a crash. */
#include "recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SETTINGS = 5, LONGEST_PAUSE_MS = 1000 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int wanted, file = -1, failure, paused;
static struct stat opened;
static off_t size_before_end;
static uint32_t refused;
static char path[PATH_MAX + 64];

/* After one failure nothing more is written, so that what is there stays readable. */
static void put(const void *data, size_t size) {
    sigset_t too_large, before;
    sigemptyset(&too_large);
    sigaddset(&too_large, SIGXFSZ); /* our file must not end the program */
    pthread_sigmask(SIG_BLOCK, &too_large, &before);
    while (size && !failure) {
        ssize_t done = write(file, data, size);
        if (done > 0) {
            data = (const char *)data + done;
            size -= done;
        } else if (done == 0 || errno != EINTR) {
            failure = done ? errno : EIO;
            if (failure == EFBIG) sigtimedwait(&too_large, NULL, &(struct timespec){0, 0});
        }
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* A program that closes every descriptor may have opened a file of its own under our number. */
static int still_ours(void) {
    struct stat now;
    if (file >= 0 && (fstat(file, &now) || now.st_dev != opened.st_dev || now.st_ino != opened.st_ino)) {
        file = -1;
        failure = EBADF;
    }
    return file >= 0;
}

static void put_chunk(uint32_t type, const void *data, size_t size) {
    uint32_t head[2] = {type, (uint32_t)size};
    if (!still_ours()) return;
    put(head, sizeof head);
    put(data, size);
}

/* Each process adds its own name to the settings. */
static void put_settings(void) {
    static char json[LONGEST_HEAD + 6 * NAME_MAX + 8];
    char *end = stpcpy(stpcpy(json, plan.settings), "\"");
    const char *name = program_invocation_short_name;
    for (size_t n = 0; n < NAME_MAX && name[n]; n++) {
        unsigned char letter = (unsigned char)name[n];
        end += sprintf(end, letter < ' ' || letter == '"' || letter == '\\' ? "\\u%04x" : "%c", letter);
    }
    end = stpcpy(end, "\"}");
    put_chunk(SETTINGS, json, end - json);
}

static int open_new(void) {
    for (int number = 1;; number++) {
        char counter[16] = "";
        if (number > 1) sprintf(counter, "_%d", number);
        snprintf(path, sizeof path, "%s/process_%d%s%s", plan.folder, (int)getpid(), counter, plan.suffix);
        int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0666);
        if (descriptor >= 0 || errno != EEXIST) return descriptor;
    }
}

static void create(void) {
    if (file >= 0 || failure) return;
    if ((file = open_new()) < 0) {
        failure = errno;
        return;
    }
    /* Programs and shells reuse the low numbers, even those of a closed stdout, without asking. */
    int higher = fcntl(file, F_DUPFD_CLOEXEC, 100);
    if (higher >= 0) {
        close(file);
        file = higher;
    }
    uint32_t pid = (uint32_t)getpid();
    fstat(file, &opened);
    put(plan.head, plan.head_size);
    put(&pid, sizeof pid);
    put_settings();
    if (failure) {
        close(file);
        unlink(path);
        file = -1;
    }
}

static void take_back_end(void) {
    if (EXCHANGE(paused, 0) && still_ours() && !failure && ftruncate(file, size_before_end)) failure = errno;
}

void file_begin(void) {
    pthread_mutex_lock(&lock);
    failure = paused = refused = path[0] = 0;
    STORE(wanted, 1);
    pthread_mutex_unlock(&lock);
}

int file_wanted(void) { return LOAD(wanted); }

const char *file_path(void) { return path; }

void file_count_refused_buffer(void) { ADD(refused, 1); }

int file_create(void) {
    pthread_mutex_lock(&lock);
    if (wanted) create();
    int result = failure;
    pthread_mutex_unlock(&lock);
    return result;
}

void file_put(uint32_t type, const void *data, size_t size, const void *strings, size_t strings_size) {
    for (int waited = 0; waited < LONGEST_PAUSE_MS && LOAD(paused); waited++) sleep_ms(1);
    pthread_mutex_lock(&lock);
    if (wanted) {
        take_back_end();
        create();
        if (strings_size) put_chunk(STRINGS, strings, strings_size);
        put_chunk(type, data, size);
    }
    pthread_mutex_unlock(&lock);
}

/* For a process that is about to vanish. An exec can fail, and then the recording resumes. */
int file_end_for_now(void) {
    pthread_mutex_lock(&lock);
    if (!paused && still_ours()) {
        size_before_end = lseek(file, 0, SEEK_END);
        put_chunk(END, &refused, sizeof refused);
        STORE(paused, 1);
    }
    int result = failure;
    pthread_mutex_unlock(&lock);
    return result;
}

void file_resume(void) {
    if (!LOAD(paused)) return;
    pthread_mutex_lock(&lock);
    take_back_end();
    pthread_mutex_unlock(&lock);
}

int file_end(void) {
    pthread_mutex_lock(&lock);
    int result = 0;
    if (wanted) {
        take_back_end();
        if (LOAD(refused)) create();
        put_chunk(END, &refused, sizeof refused);
        if (still_ours() && close(file) && !failure) failure = errno;
        result = failure;
    }
    file = -1;
    STORE(wanted, 0);
    pthread_mutex_unlock(&lock);
    return result;
}

void file_after_fork(void) {
    pthread_mutex_init(&lock, NULL);
    if (still_ours()) close(file);
    file = -1;
    wanted = paused = 0;
}
