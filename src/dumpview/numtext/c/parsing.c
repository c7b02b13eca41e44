#include "speedups.h"

#include <float.h>
#include <math.h>

/* The text is always a bytes object, which ends with a NUL. No loop below takes a NUL, so none can leave it. */
enum { LONGEST_NUMBER = 400, MOST_DIGITS = 19, LARGEST_EXACT_POWER = 22, LOOK_BACK = 16 };
static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                                1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

static inline int is_space(char c) { return c == ' ' || c == '\n' || c == '\t'; }
static inline int is_digit(char c) { return c >= '0' && c <= '9'; }

/* Each `take` moves `*at` past what it took. */
static inline int take(const char **at, const char *literal) {
    const char *next = *at;
    while (*literal)
        if (*next++ != *literal++) return 0;
    *at = next;
    return 1;
}

/* Appends the digits to `*value`, and counts them. */
static inline Py_ssize_t take_digits(const char **at, uint64_t *value) {
    const char *start = *at;
    for (; is_digit(**at); ++*at) *value = *value * 10 + (uint64_t)(**at - '0');
    return *at - start;
}

static inline int take_integer(const char **at, int64_t *value, int most_digits) {
    uint64_t digits = 0;
    Py_ssize_t count = take_digits(at, &digits);
    *value = (int64_t)(digits & INT64_MAX);
    return count > 0 && count <= most_digits && digits <= INT64_MAX;
}

/* Without a sign. The GIL is taken back from `*thread` for what only Python rounds correctly. */
static inline int take_float(const char **at, double *value, PyThreadState **thread) {
    const char *start = *at;
    uint64_t digits = 0;
    int64_t power = 0;
    Py_ssize_t whole = take_digits(at, &digits), decimals = take(at, ".") ? take_digits(at, &digits) : 0;
    if (whole + decimals == 0) {
        *value = *start == 'n' ? NAN : INFINITY;
        return *at == start && (take(at, "nan") || take(at, "inf"));
    }
    if (take(at, "e") || take(at, "E")) {
        int is_negative = !take(at, "+") && take(at, "-");
        if (!take_integer(at, &power, 4)) return 0;
        if (is_negative) power = -power;
    }
    if (*at - start >= LONGEST_NUMBER) return 0;
    power -= decimals;
    /* Both operands are exact, so the one rounding is the right one, unless the machine rounds twice. */
    if ((FLT_EVAL_METHOD == 0 || FLT_EVAL_METHOD == 16) && whole + decimals <= MOST_DIGITS &&
        digits <= 1ULL << 53 && llabs(power) <= LARGEST_EXACT_POWER) {
        *value = power < 0 ? (double)(int64_t)digits / powers[-power] : (double)(int64_t)digits * powers[power];
        return 1;
    }
    char *end;
    if (*thread) PyEval_RestoreThread(*thread);
    *thread = NULL;
    *value = PyOS_string_to_double(start, &end, NULL);
    return !PyErr_Occurred();
}

typedef union { double real; int64_t integer; uint64_t bits; } Number;

static int64_t read_span(const char *at, const char *end, int as_integers, Number *out, PyThreadState **thread) {
    for (int64_t count = 1;; count++, at++) {
        Number number;
        while (is_space(*at)) at++;
        int is_negative = *at == '-';
        at += is_negative;
        if (!(as_integers ? take_integer(&at, &number.integer, MOST_DIGITS) : take_float(&at, &number.real, thread)))
            return 0;
        if (at > end) return 0;
        if (as_integers) number.integer = is_negative ? -number.integer : number.integer;
        else number.bits |= (uint64_t)is_negative << 63;
        *out++ = number;
        while (at < end && is_space(*at)) at++;
        if (at == end) return count;
        if (*at != ',') return 0;
    }
}

static PyObject *read_numbers(PyObject *module, PyObject *args) {
    PyObject *text_object, *spans_object;
    int as_integers;
    if (!PyArg_ParseTuple(args, "SSp", &text_object, &spans_object, &as_integers)) return NULL;
    const char *text = PyBytes_AsString(text_object), *spans = PyBytes_AsString(spans_object);
    struct { int64_t start, end; } span;
    Py_ssize_t size = PyBytes_Size(text_object), span_count = PyBytes_Size(spans_object) / sizeof span, total = 0;
    int64_t previous_end = -1;
    if (PyBytes_Size(spans_object) % sizeof span) return value_error("impossible spans");
    for (Py_ssize_t i = 0; i < span_count; i++, previous_end = span.end) {
        memcpy(&span, spans + i * sizeof span, sizeof span);
        if (span.start <= previous_end || span.end < span.start || span.end > size)
            return value_error("impossible spans");
        if (text[span.end] != ']' && span.end < size) return value_error("impossible spans");
    }
    int64_t *counts = malloc((span_count + size / 2 + 1) * sizeof(Number)); /* a number and its comma take two bytes */
    if (!counts) return PyErr_NoMemory();
    Number *numbers = (Number *)(counts + span_count);
    PyThreadState *thread = PyEval_SaveThread();
    for (Py_ssize_t i = 0; i < span_count && (thread || !PyErr_Occurred()); i++) {
        memcpy(&span, spans + i * sizeof span, sizeof span);
        total += counts[i] = read_span(text + span.start, text + span.end, as_integers, numbers + total, &thread);
    }
    if (thread) PyEval_RestoreThread(thread);
    PyObject *result = NULL;
    if (!PyErr_Occurred())
        result = Py_BuildValue("y#y#", numbers, total * sizeof *numbers, counts, span_count * sizeof *counts);
    free(counts);
    return result;
}

typedef struct { /* TENSOR_FIELDS of the twin */
    int64_t start, marker, names, names_end, opening, rank, end, lines, desc, addr, dump_size, decimals, like;
} Tensor;

static int take_name(const char **at) {
    const char *start = *at;
    while (is_digit(**at) || **at == '_' || ((**at | ' ') >= 'a' && (**at | ' ') <= 'z')) ++*at;
    return *at > start;
}

static int take_address(const char **at, int64_t *value) {
    int count = 0;
    take(at, "0x");
    for (*value = 0; count < 15 && (is_digit(**at) || (**at >= 'a' && **at <= 'f')); count++, ++*at)
        *value = *value * 16 + (is_digit(**at) ? **at - '0' : **at - 'a' + 10);
    return count;
}

static int read_tensor(const char *text, const char *at, const char *text_end, Tensor *found) {
    found->marker = found->start = at - text;
    if (!take(&at, "DumpTensor: desc=") || !take_integer(&at, &found->desc, 10)) return 0;
    if (!take(&at, ", addr=") || !take_address(&at, &found->addr) || !take(&at, ", data_type=")) return 0;
    found->names = at - text;
    if (!take_name(&at) || !take(&at, ", position=") || !take_name(&at)) return 0;
    found->names_end = at - text;
    found->dump_size = -1;
    if ((take(&at, ", dump_size=") && !take_integer(&at, &found->dump_size, 10)) || !take(&at, "\n[")) return 0;
    found->opening = at - 1 - text;
    for (found->rank = 1; take(&at, "[");) found->rank++;
    const char *first = at + (*at == '-'), *limit = memchr(at, 'D', text_end - at);
    uint64_t unused = 0;
    found->decimals = -1;
    if (take_digits(&first, &unused)) {
        int has_point = first[0] == '.' && is_digit(first[1]) && take(&first, ".");
        Py_ssize_t decimals = has_point ? take_digits(&first, &unused) : 0;
        if (take(&first, ", ")) found->decimals = decimals;
    }
    int64_t closed = 0;
    while (closed < found->rank) {
        if (!(at = memchr(at, ']', (limit ? limit : text_end) - at))) return 0;
        for (closed = 0; take(&at, "]");) closed++;
    }
    if (closed > found->rank || !take(&at, "\n")) return 0;
    found->end = at - text;
    found->lines = 0;
    for (const char *line = text + found->marker; line < at; found->lines++)
        line = (const char *)memchr(line, '\n', at - line) + 1;
    while (found->start && text[found->start - 1] != '\n') found->start--;
    return 1;
}

static int is_same_text(const char *text, int64_t start, int64_t end, int64_t other_start, int64_t other_end) {
    return end - start == other_end - other_start && !memcmp(text + start, text + other_start, end - start);
}

static int64_t like(const char *text, const Tensor *found, Py_ssize_t row) {
    const Tensor *own = found + row;
    for (Py_ssize_t i = row - 1; i >= 0 && i >= row - LOOK_BACK; i--)
        if (is_same_text(text, own->start, own->marker, found[i].start, found[i].marker) &&
            is_same_text(text, own->names, own->names_end, found[i].names, found[i].names_end))
            return found[i].like;
    return row;
}

static PyObject *find_tensors(PyObject *module, PyObject *args) {
    PyObject *text_object;
    if (!PyArg_ParseTuple(args, "S", &text_object)) return NULL;
    const char *text = PyBytes_AsString(text_object), *end = text + PyBytes_Size(text_object);
    Tensor *found = malloc(((end - text) / 48 + 1) * sizeof *found); /* no header is shorter */
    Py_ssize_t count = 0;
    if (!found) return PyErr_NoMemory();
    Py_BEGIN_ALLOW_THREADS
    for (const char *at = text; (at = memchr(at, 'D', end - at));)
        at = read_tensor(text, at, end, found + count) ? text + found[count++].end : at + 1;
    for (Py_ssize_t row = 0; row < count; row++) found[row].like = like(text, found, row);
    Py_END_ALLOW_THREADS
    PyObject *result = PyBytes_FromStringAndSize((const char *)found, count * sizeof *found);
    free(found);
    return result;
}

PyMethodDef parsing_methods[] = {
    {"read_numbers", read_numbers, METH_VARARGS, NULL}, {"find_tensors", find_tensors, METH_VARARGS, NULL}, {NULL}};
