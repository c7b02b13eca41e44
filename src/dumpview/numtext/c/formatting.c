#include "speedups.h"

#include "digits.h"

#define CELL 16 /* bytes for the text of one bit pattern; the last holds its length */
#define LONGEST_PERIOD (INT64_MAX / 2)

enum { INDEX, START, COUNT, FIELDS }; /* the items of a row */
enum { DONE, NO_MEMORY, IMPOSSIBLE };

typedef struct { const char *at; Py_ssize_t size; } Bytes;
typedef struct { Py_ssize_t first, stop; } Window; /* the values of each row that are written */

/* The fields of Template, ValueFormat and Breaks. */
typedef struct {
    Bytes opening, closing;
    Py_buffer data;
    int kind, itemsize, notation, signed_nan;
    Bytes mark, unmark, widened;
    char *cells;
    Bytes separator, line_break, periods;
    int phase, brackets;
} Template;

typedef struct { char *start, *at, *limit; } Output;

static inline int reserve(Output *out, size_t room) {
    if (out->start && (size_t)(out->limit - out->at) >= room) return 1;
    size_t used = out->start ? out->at - out->start : 0, size = 2 * used + room + (1 << 20);
    char *start = realloc(out->start, size);
    if (start) *out = (Output){start, start + used, start + size};
    return start != NULL;
}

static inline int64_t item(const char *items, int64_t index) {
    int64_t number;
    memcpy(&number, items + 8 * index, 8);
    return number;
}

static char *put_non_finite(char *out, int is_nan, int negative, const Template *t) {
    out = put_bytes(out, t->mark.at, t->mark.size);
    if (t->notation == 'j') out = put_word(out, is_nan ? "\"NaN\"" : negative ? "\"-Infinity\"" : "\"Infinity\"");
    else out = put_word(put_sign(out, negative && (!is_nan || t->signed_nan)), is_nan ? "nan" : "inf");
    return put_bytes(out, t->unmark.at, t->unmark.size);
}

static inline char *put_float32(char *out, const char *value, const Template *t) {
    float number;
    memcpy(&number, value, sizeof number);
    if (!isfinite(number)) return put_non_finite(out, isnan(number), signbit(number), t);
    if (t->notation == 'f') return put_fixed_float32(out, number);
    return put_shortest(out, number, t->notation != 'r', t->notation == 'r');
}

static char *put_value(char *out, uint64_t bits, const Template *t) {
    int unused_bits = 64 - 8 * t->itemsize;
    if (t->kind == 'i') return put_signed(out, (int64_t)(bits << unused_bits) >> unused_bits);
    if (t->kind == 'u') return put_unsigned(out, bits);
    if (t->kind == 'b' && t->notation == 'j') return put_word(out, bits ? "true" : "false");
    if (t->kind == 'b' && t->notation == 'r') return put_word(out, bits ? "True" : "False");
    if (t->kind == 'b') return put_unsigned(out, bits != 0);
    if (t->notation == 'h') return put_hex(put_word(out, "0x"), bits, 2 * t->itemsize);
    if (t->itemsize <= 2) return put_float32(out, t->widened.at + 4 * bits, t);
    double number;
    memcpy(&number, &bits, sizeof number);
    if (!isfinite(number)) return put_non_finite(out, isnan(number), signbit(number), t);
    return t->notation == 'f' ? put_fixed(out, number) : put_shortest(out, number, 0, t->notation == 'r');
}

/* A value of 8 or 16 bits is worked out once, and then copied from its cell. */
static inline char *put_cached(char *out, uint16_t bits, char *cells, const Template *t) {
    char *cell = cells + CELL * bits;
    memcpy(out, cell, CELL);
    if (cell[CELL - 1]) return out + (cell[CELL - 1] & (CELL - 1));
    char *end = put_value(out, bits, t);
    if (end - out < CELL) {
        memcpy(cell, out, end - out);
        cell[CELL - 1] = (char)(end - out);
    }
    return end;
}

/* A loop for each size of value, in which each is followed by the separator. */
#define FOR_EACH(type, put)                                                \
    for (const char *value = values; value < end; value += sizeof(type)) { \
        type bits;                                                         \
        memcpy(&bits, value, sizeof bits);                                 \
        out = put;                                                         \
        memcpy(out, separator, sizeof separator);                          \
        out += separator_size;                                             \
    }

static char *put_values(char *out, const char *values, const char *end, const Template *t) {
    char separator[4] = {0}, *cells = t->cells;
    Py_ssize_t separator_size = put_bytes(separator, t->separator.at, t->separator.size) - separator;
    if (t->itemsize == 1) FOR_EACH(uint8_t, put_cached(out, bits, cells, t))
    else if (t->itemsize == 2) FOR_EACH(uint16_t, put_cached(out, bits, cells, t))
    else if (t->itemsize == 8) FOR_EACH(uint64_t, put_value(out, bits, t))
    else if (t->kind == 'f' && t->notation != 'h') FOR_EACH(uint32_t, put_float32(out, value, t))
    else FOR_EACH(uint32_t, put_value(out, bits, t))
    return out;
}

static char *put_break(char *out, int64_t values_before, const Template *t) {
    Py_ssize_t depth = 0;
    for (Py_ssize_t level = 0; t->brackets && level < t->periods.size / 8; level++)
        depth += (values_before - t->phase) % item(t->periods.at, level) == 0;
    out = put_bytes(put_repeated(out, ']', depth), t->line_break.at, t->line_break.size);
    return put_repeated(out, '[', depth);
}

static int write_values(Output *out, const char *values, int64_t count, Window window, const Template *t) {
    int64_t first = Py_MIN(window.first, count), stop = Py_MIN(window.stop, count);
    if (t->kind == 't') {
        if (!reserve(out, stop - first)) return 0;
        out->at = put_bytes(out->at, values + first, stop - first);
        return 1;
    }
    int64_t period = t->periods.size ? item(t->periods.at, 0) : LONGEST_PERIOD;
    int64_t line_end = t->phase + (Py_MAX(first - t->phase, 0) / period + 1) * period;
    size_t longest = LONGEST + t->mark.size + t->unmark.size;
    while (first < stop) {
        int64_t end = Py_MIN(Py_MIN(stop, line_end), first + 256);
        if (!reserve(out, (end - first) * longest + t->line_break.size + t->periods.size)) return 0;
        out->at = put_values(out->at, values + first * t->itemsize, values + end * t->itemsize, t);
        if (end == count || end == line_end) out->at -= t->separator.size;
        if (end != count && end == line_end) {
            out->at = put_break(out->at, end, t);
            line_end += period;
        }
        first = end;
    }
    return 1;
}

static char *put_float_field(char *out, int64_t bits) {
    double number;
    memcpy(&number, &bits, sizeof number);
    if (!isfinite(number)) return put_word(put_sign(out, number < 0), isnan(number) ? "nan" : "inf");
    if (fabs(number) <= FLT_MAX && (float)number == number) return put_fixed_float32(out, (float)number);
    return put_fixed(out, number);
}

/* Returns NULL for a conversion that is unknown or has no field. */
static char *put_opening(char *out, Bytes opening, const char *fields, Py_ssize_t field_count) {
    const char *at = opening.at, *end = at + opening.size, *percent;
    for (Py_ssize_t used = 0; (percent = memchr(at, '%', end - at)); at = percent + 2) {
        out = put_bytes(out, at, percent - at);
        char letter = percent + 1 < end ? percent[1] : 0;
        if (letter != '%' && used == field_count) return NULL;
        int64_t field = letter == '%' ? 0 : item(fields, used++);
        if (letter == '%') *out++ = '%';
        else if (letter == 'd') out = put_signed(out, field);
        else if (letter == 'u') out = put_unsigned(out, field);
        else if (letter == 'x') out = put_hex(out, field, 1);
        else if (letter == 'f') out = put_float_field(out, field);
        else if (end - percent >= 4 && !memcmp(percent, "%.0a", 4)) percent += 2;
        else return NULL;
    }
    return put_bytes(out, at, end - at);
}

static int write_row(Output *out, const Template *t, const char *row, Py_ssize_t width, Window window) {
    int64_t start = item(row, START), count = item(row, COUNT);
    if (start < 0 || start > t->data.len) return IMPOSSIBLE;
    if (count < 0 || count > (t->data.len - start) / t->itemsize) return IMPOSSIBLE;
    if (!reserve(out, t->opening.size + (size_t)width * LONGEST)) return NO_MEMORY;
    if (window.first == 0) out->at = put_opening(out->at, t->opening, row + 8 * FIELDS, width - FIELDS);
    if (!out->at) return IMPOSSIBLE;
    if (!write_values(out, (const char *)t->data.buf + start, count, window, t)) return NO_MEMORY;
    if (!reserve(out, t->closing.size)) return NO_MEMORY;
    if (window.stop >= count) out->at = put_bytes(out->at, t->closing.at, t->closing.size);
    return DONE;
}

static int is_sound(const Template *t, Py_ssize_t cells_size) {
    for (Py_ssize_t level = 0; level < t->periods.size / 8; level++)
        if (item(t->periods.at, level) < 1 || item(t->periods.at, level) > LONGEST_PERIOD) return 0;
    if (t->periods.size % 8 || t->phase < 0 || t->separator.size > 4) return 0;
    if (t->kind == 't') return t->itemsize == 1;
    if (t->kind != 'f' && t->kind != 'i' && t->kind != 'u' && t->kind != 'b') return 0;
    if (t->itemsize != 1 && t->itemsize != 2) return t->itemsize == 4 || t->itemsize == 8;
    Py_ssize_t patterns = 1 << 8 * t->itemsize;
    return cells_size >= CELL * patterns && (t->kind != 'f' || t->widened.size >= 4 * patterns);
}

#define BYTES(name) &t->name.at, &t->name.size

static int read_template(PyObject *fields, Template *t) {
    PyObject *values, *breaks, *cells;
    int readable = PyTuple_Check(fields) &&
                   PyArg_ParseTuple(fields, "y#y#y*O!O!", BYTES(opening), BYTES(closing), &t->data, &PyTuple_Type,
                                    &values, &PyTuple_Type, &breaks) &&
                   PyArg_ParseTuple(values, "CiCpy#y#y#Y", &t->kind, &t->itemsize, &t->notation, &t->signed_nan,
                                    BYTES(mark), BYTES(unmark), BYTES(widened), &cells) &&
                   PyArg_ParseTuple(breaks, "y#y#y#ip", BYTES(separator), BYTES(line_break), BYTES(periods), &t->phase,
                                    &t->brackets);
    if (readable) t->cells = PyByteArray_AsString(cells);
    return readable && is_sound(t, PyByteArray_Size(cells));
}

static PyObject *format_rows(PyObject *module, PyObject *args) {
    PyObject *given, *result = NULL;
    Bytes rows;
    Py_ssize_t width;
    Window window;
    if (!PyArg_ParseTuple(args, "O!y#nnn", &PyTuple_Type, &given, &rows.at, &rows.size, &width, &window.first,
                          &window.stop))
        return NULL;
    if (width < FIELDS || rows.size % 8 || rows.size / 8 % width) return value_error("impossible rows");
    if (window.first < 0 || window.stop < window.first) return value_error("impossible first or stop");
    Py_ssize_t template_count = PyTuple_Size(given), row_count = rows.size / 8 / width;
    Template *templates = calloc(template_count + 1, sizeof *templates);
    int64_t *ends = calloc(row_count + 1, sizeof *ends);
    Output out = {NULL, NULL, NULL};
    int status = templates && ends && reserve(&out, 0) ? DONE : NO_MEMORY;
    for (Py_ssize_t index = 0; status == DONE && index < template_count; index++)
        if (!read_template(PyTuple_GetItem(given, index), &templates[index])) status = IMPOSSIBLE;
    Py_BEGIN_ALLOW_THREADS
    for (Py_ssize_t number = 0; status == DONE && number < row_count; number++) {
        const char *row = rows.at + 8 * width * number;
        int64_t index = item(row, INDEX);
        if (index < 0 || index >= template_count) status = IMPOSSIBLE;
        else status = write_row(&out, &templates[index], row, width, window);
        if (status == DONE) ends[number] = out.at - out.start;
    }
    Py_END_ALLOW_THREADS
    if (status == DONE) result = Py_BuildValue("y#y#", out.start, out.at - out.start, ends, 8 * row_count);
    else if (status == NO_MEMORY) PyErr_NoMemory();
    else if (!PyErr_Occurred()) value_error("impossible template or row");
    for (Py_ssize_t index = 0; templates && index < template_count; index++) PyBuffer_Release(&templates[index].data);
    free(templates);
    free(ends);
    free(out.start);
    return result;
}

PyMethodDef formatting_methods[] = {{"format_rows", format_rows, METH_VARARGS, NULL}, {NULL}};
