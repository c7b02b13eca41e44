/* What monitors and hooks are given while the program runs. */
#include "recorder.h"

void live_buffer(const char *strings, size_t strings_size, const uint8_t *records, size_t valid) {}
void live_callback(uint32_t domain, uint32_t id, uint32_t site, const char *name) {}
void live_after_fork(void) {}
void live_stopping(void) {}
