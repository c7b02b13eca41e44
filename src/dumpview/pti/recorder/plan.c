/* Read the plan. Semicolons part its lines: a key, up to five numbers, a colon and a text in hexadecimal. */
#include "recorder.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

Plan plan;

static int nibble(char digit) { return digit <= '9' ? digit - '0' : digit - 'a' + 10; }

/* Gives the length. The text ends in a NUL, and is cut where it does not fit. */
static size_t read_text(const char *hex, char *text, size_t room) {
    size_t length = 0;
    for (; length + 1 < room && isxdigit(hex[0]) && isxdigit(hex[1]); hex += 2)
        text[length++] = (char)(nibble(hex[0]) << 4 | nibble(hex[1]));
    text[length] = 0;
    return length;
}

static int is_key(const char *line, const char *key) {
    return !strncmp(line, key, strlen(key)) && line[strlen(key)] == ' ';
}

static void read_line(const char *line) {
    uint32_t numbers[2 + POINTERS] = {0};
    char *rest = strchrnul(line, ' ');
    for (size_t n = 0; n < 2 + POINTERS && rest[0] == ' ' && rest[1] != ':'; n++)
        numbers[n] = (uint32_t)strtoul(rest + 1, &rest, 10);
    const char *hex = strncmp(rest, " :", 2) ? "" : rest + 2;

    if (is_key(line, "library")) read_text(hex, plan.library, sizeof plan.library);
    if (is_key(line, "folder")) read_text(hex, plan.folder, sizeof plan.folder);
    if (is_key(line, "suffix")) read_text(hex, plan.suffix, sizeof plan.suffix);
    if (is_key(line, "settings")) read_text(hex, plan.settings, sizeof plan.settings);
    if (is_key(line, "head")) plan.head_size = read_text(hex, plan.head, sizeof plan.head);
    if (is_key(line, "disabled")) plan.disabled_size = read_text(hex, plan.disabled_domains, LONGEST_HEAD);
    if (is_key(line, "buffer_size")) plan.buffer_size = numbers[0];
    if (is_key(line, "flush_ms")) plan.flush_ms = numbers[0];
    if (is_key(line, "kind") && numbers[0] < KINDS) plan.kinds[numbers[0]] = 1;
    if (is_key(line, "layout") && numbers[0] < KINDS)
        memcpy(plan.layouts[numbers[0]], numbers + 1, sizeof *plan.layouts);
    if (is_key(line, "function") && numbers[0] < CALLBACK_DOMAINS && numbers[1] < CALLBACK_IDS &&
        plan.function_count < MOST_FUNCTIONS) {
        plan.functions[plan.function_count].domain = numbers[0];
        plan.functions[plan.function_count].id = numbers[1];
        read_text(hex, plan.functions[plan.function_count++].name, LONGEST_FUNCTION);
    }
}

/* The layouts and the buffer size are never cleared, as a monitor may be running when a recording is planned. */
int plan_read(const char *text) {
    memset(plan.kinds, 0, sizeof plan.kinds);
    plan.function_count = 0;
    for (const char *line = text; *line; line = strchrnul(line, ';'), line += *line == ';') read_line(line);
    return plan.library[0] && plan.buffer_size && plan.flush_ms;
}
