/* msPTI's two buffer callbacks. They may run under its lock and on any thread, so they must never enter Python
 * or msPTI. Each buffer is appended to the recording after the strings that it points to. */
#include "recorder.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_STRING = 1 << 16, REMEMBERED = 4096 };

int launches_seen, device_seen;

size_t record_at(const uint8_t *buffer, size_t at, size_t valid, uint32_t *kind) {
    if (at + sizeof *kind > valid) return 0;
    memcpy(kind, buffer + at, sizeof *kind);
    return *kind < KINDS && at + plan.layouts[*kind][0] <= valid ? plan.layouts[*kind][0] : 0;
}

/* Each buffer brings its own strings, as a closed build may reuse an address. */
static void copy_strings(FILE *out, const uint8_t *buffer, size_t valid) {
    uint64_t seen[REMEMBERED] = {0};
    uint32_t kind;
    for (size_t at = 0, size; (size = record_at(buffer, at, valid, &kind)); at += size) {
        for (int n = 1; n <= POINTERS && plan.layouts[kind][n]; n++) {
            uint64_t address;
            memcpy(&address, buffer + at + plan.layouts[kind][n], sizeof address);
            uint64_t *slot = &seen[(address * 0x9E3779B97F4A7C15u >> 32) % REMEMBERED];
            if (!address || *slot == address) continue;
            const char *text = (const char *)(uintptr_t)(*slot = address);
            uint32_t length = (uint32_t)strnlen(text, LONGEST_STRING);
            fwrite(&address, sizeof address, 1, out);
            fwrite(&length, sizeof length, 1, out);
            fwrite(text, 1, length, out);
        }
    }
}

/* Takes out the kinds that are on only for a monitor, and gives the size that is left. */
static size_t keep_recorded_kinds(uint8_t *buffer, size_t valid) {
    size_t at = 0, kept = 0;
    uint64_t present = 0;
    uint32_t kind;
    for (size_t size; (size = record_at(buffer, at, valid, &kind)); at += size) {
        present |= (uint64_t)1 << kind;
        if (!plan.kinds[kind]) continue;
        if (kept != at) memmove(buffer + kept, buffer + at, size);
        kept += size;
    }
    if (present & 1 << KIND_API) STORE(launches_seen, 1);
    if (present & (1 << KIND_KERNEL | 1 << KIND_HCCL | 1 << KIND_COMMUNICATION)) STORE(device_seen, 1);
    memmove(buffer + kept, buffer + at, valid - at); /* the reader reports what we cannot walk */
    return kept + valid - at;
}

void buffer_request(uint8_t **buffer, size_t *size, size_t *most_records) {
    int before = errno;
    note_use();
    *buffer = malloc(plan.buffer_size);
    *size = *buffer ? plan.buffer_size : 0;
    *most_records = 0;
    if (!*buffer) file_count_refused_buffer();
    errno = before;
}

void buffer_complete(uint8_t *buffer, size_t size, size_t valid) {
    int before = errno;
    if (buffer && valid && valid <= size && !forked) {
        char *strings = NULL;
        size_t length = 0;
        FILE *out = open_memstream(&strings, &length);
        if (out) {
            copy_strings(out, buffer, valid);
            fclose(out);
        }
        if (!strings) length = 0;
        live_buffer(buffer, valid);
        if (file_wanted() && (valid = keep_recorded_kinds(buffer, valid)))
            file_put(BUFFER, buffer, valid, strings, length);
        free(strings);
    }
    free(buffer);
    errno = before;
}
