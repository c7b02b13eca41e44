/* The recorder: one library, made of all the .c files here. `pti record` preloads it, and Python loads it with ctypes.
 * Functions named dumpview_* are for Python. What is declared here stays inside the library. */
#ifndef DUMPVIEW_RECORDER_H
#define DUMPVIEW_RECORDER_H
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <limits.h>
#include <pthread.h>
#include <stddef.h>
#include <stdint.h>

#define LOAD(variable) __atomic_load_n(&(variable), __ATOMIC_ACQUIRE)
#define STORE(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_RELEASE)
#define ADD(variable, amount) __atomic_fetch_add(&(variable), amount, __ATOMIC_ACQ_REL)
#define EXCHANGE(variable, value) __atomic_exchange_n(&(variable), value, __ATOMIC_ACQ_REL)

enum { STRINGS = 1, BUFFER = 2, END = 3, CALLBACKS = 4, ALIVE = 6 }; /* chunk types, as in formats/schemas.py */
enum { KINDS = 64, POINTERS = 3, CALLBACK_DOMAINS = 3, CALLBACK_IDS = 64 };

#pragma GCC visibility push(hidden)

/* live.c: monitors and hooks. */
/* For each activity buffer, with the body of its STRINGS chunk. On any thread, and perhaps under msPTI's lock. */
void live_buffer(const char *strings, size_t strings_size, const uint8_t *records, size_t valid);
/* For every callback that msPTI delivers, on the thread that made the call. */
void live_callback(uint32_t domain, uint32_t id, uint32_t site, const char *name);
void live_after_fork(void);
/* When the subscription ends, after its last buffer. */
void live_stopping(void);

#pragma GCC visibility pop
#endif
