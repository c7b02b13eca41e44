/* The loop holds the GIL, because it fills the cells, which all threads share. A call takes about a millisecond. */
#include "speedups.h"

#include "digits.h"

#define CELL 16 /* bytes for the text of one bit pattern; the last holds its length */
#define BLOCK 256 /* values for which room is made at a time */
#define LONGEST_PERIOD (INT64_MAX / 2)

enum { INDEX, START, COUNT, FIELDS }; /* the items of a row */

typedef struct { const char *at; Py_ssize_t size; } Bytes;
typedef struct { Py_ssize_t first, stop; } Window; /* the values of each row that are written */

/* A stretch of an opening, which is short enough to be copied in one step, and the conversion after it, if any. */
typedef struct { char text[32], size, letter; } Part;

/* The fields of Template, ValueFormat and Breaks. */
typedef struct {
    Bytes opening, closing;
    Part *parts, *parts_end; /* of the opening, once a row has needed it */
    Py_ssize_t field_count;
    PyObject *words;
    int fields_in_data;
    Py_buffer data;
    int kind, itemsize, notation, signed_nan;
    Bytes mark, unmark, widened;
    char *cells;
    Bytes separator, line_break, periods;
    int phase, brackets;
} Template;

typedef struct { char *start, *at, *limit; } Output;

/* A function that returns an int returns 0 when it has raised an exception. */
static inline int reserve(Output *out, size_t room) {
    if (out->start && (size_t)(out->limit - out->at) >= room) return 1;
    size_t used = out->start ? out->at - out->start : 0, size = 2 * used + room + (1 << 20);
    char *start = realloc(out->start, size);
    if (start) *out = (Output){start, start + used, start + size};
    else PyErr_NoMemory();
    return start != NULL;
}

static inline int write_bytes(Output *out, Bytes bytes) {
    if (!reserve(out, bytes.size)) return 0;
    out->at = put_bytes(out->at, bytes.at, bytes.size);
    return 1;
}

static int impossible(void) { return value_error("impossible template or row") != NULL; }

static char *put_non_finite(char *out, int is_nan, int negative, const Template *t) {
    out = put_bytes(out, t->mark.at, t->mark.size);
    if (t->notation == 'j') out = put_word(out, is_nan ? "\"NaN\"" : negative ? "\"-Infinity\"" : "\"Infinity\"");
    else out = put_word(put_sign(out, negative && (!is_nan || t->signed_nan)), is_nan ? "nan" : "inf");
    return put_bytes(out, t->unmark.at, t->unmark.size);
}

/* `found` has the number's fewest digits, or is NULL. */
static inline char *put_float32(char *out, const char *value, const Decimal *found, const Template *t) {
    float number;
    uint32_t bits;
    memcpy(&number, value, sizeof number);
    memcpy(&bits, value, sizeof bits);
    if (!isfinite(number)) return put_non_finite(out, isnan(number), signbit(number), t);
    if (found) return put_shortest_float32(out, number, *found);
    if (t->notation == 'f') return put_fixed_float32(out, number);
    if (t->notation == 'r') return put_shortest_float64(out, number, 1);
    return put_shortest_float32(out, number, shortest_float32_digits(bits));
}

static char *put_value(char *out, uint64_t bits, const Template *t) {
    int unused_bits = 64 - 8 * t->itemsize;
    if (t->kind == 'i') return put_signed(out, (int64_t)(bits << unused_bits) >> unused_bits);
    if (t->kind == 'u') return put_unsigned(out, bits);
    if (t->kind == 'b' && t->notation == 'j') return put_word(out, bits ? "true" : "false");
    if (t->kind == 'b' && t->notation == 'r') return put_word(out, bits ? "True" : "False");
    if (t->kind == 'b') return put_unsigned(out, bits != 0);
    if (t->notation == 'h') return put_hex(put_word(out, "0x"), bits, 2 * t->itemsize);
    if (t->itemsize <= 2) return put_float32(out, t->widened.at + 4 * bits, NULL, t);
    double number;
    memcpy(&number, &bits, sizeof number);
    if (!isfinite(number)) return put_non_finite(out, isnan(number), signbit(number), t);
    return t->notation == 'f' ? put_fixed(out, number) : put_shortest_float64(out, number, t->notation == 'r');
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
    else if (t->kind != 'f' || t->notation == 'h') FOR_EACH(uint32_t, put_value(out, bits, t))
    else if (t->notation == 'f' || t->notation == 'r') FOR_EACH(uint32_t, put_float32(out, value, NULL, t))
    else {
        /* With all digits found first, the branches that lay them out need not wait for the arithmetic. */
        Decimal found[BLOCK], *next = found;
        uint32_t all_bits[BLOCK];
        memcpy(all_bits, values, end - values);
        for (Py_ssize_t i = 0; i < (end - values) / 4; i++) found[i] = shortest_float32_digits(all_bits[i]);
        FOR_EACH(uint32_t, put_float32(out, value, next++, t))
    }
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
    if (t->kind == 't') return write_bytes(out, (Bytes){values + first, stop - first});
    int64_t period = t->periods.size ? item(t->periods.at, 0) : LONGEST_PERIOD;
    int64_t line_end = t->phase + (Py_MAX(first - t->phase, 0) / period + 1) * period;
    size_t longest = LONGEST + t->mark.size + t->unmark.size;
    while (first < stop) {
        int64_t end = Py_MIN(Py_MIN(stop, line_end), first + BLOCK);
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

static inline char *put_float_field(char *out, const char *field, int single) {
    float narrow;
    double number;
    memcpy(&narrow, field, sizeof narrow);
    if (single && isfinite(narrow)) return put_fixed_float32(out, narrow);
    if (single) number = narrow;
    else memcpy(&number, field, sizeof number);
    if (!isfinite(number)) return put_word(put_sign(out, signbit(number)), isnan(number) ? "nan" : "inf");
    if (fabs(number) <= FLT_MAX && (float)number == number) return put_fixed_float32(out, (float)number);
    return put_fixed(out, number);
}

static int split_opening(Template *t) {
    const char *at = t->opening.at, *end = at + t->opening.size;
    size_t most = t->opening.size / sizeof t->parts->text + 1;
    for (const char *letter = at; letter < end; letter++) most += *letter == '%';
    Part *part = t->parts = calloc(most, sizeof *part);
    if (!part) return PyErr_NoMemory() != NULL;
    while (at < end) {
        char letter = *at++;
        if (letter != '%' || (at < end && *at == '%' && at++)) part->text[(int)part->size++] = letter;
        else if (end - at >= 3 && !memcmp(at, ".0a", 3)) part->letter = 'a', at += 3;
        else if (at < end && memchr("duxfFs", *at, 6)) part->letter = *at++;
        else return impossible();
        t->field_count += part->letter != 0;
        part += part->letter || part->size == sizeof part->text;
    }
    t->parts_end = part + (part->size != 0);
    return 1;
}

static int write_word(Output *out, PyObject *words, int64_t index) {
    char *text;
    Py_ssize_t size;
    if (index < 0 || index >= PyTuple_Size(words)) return impossible();
    if (PyBytes_AsStringAndSize(PyTuple_GetItem(words, index), &text, &size) < 0) return 0;
    return write_bytes(out, (Bytes){text, size});
}

static int write_opening(Output *out, const Template *t, const char *fields) {
    const Part *end = t->parts_end;
    size_t room = (end - t->parts) * (sizeof end->text + LONGEST);
    if (!reserve(out, room)) return 0;
    char *at = out->at;
    for (const Part *part = t->parts; part < end; part++) {
        char letter = part->letter;
        at = (char *)memcpy(at, part->text, sizeof part->text) + part->size;
        int64_t field = letter ? item(fields, 0) : 0;
        if (letter == 'd') at = put_signed(at, field);
        else if (letter == 'f') at = put_float_field(at, fields, 1);
        else if (letter == 'F') at = put_float_field(at, fields, 0);
        else if (letter == 'u') at = put_unsigned(at, field);
        else if (letter == 'x') at = put_hex(at, field, 1);
        else if (letter == 's') {
            out->at = at;
            if (!write_word(out, t->words, field) || !reserve(out, room)) return 0;
            at = out->at;
        }
        fields += letter ? 8 : 0;
    }
    out->at = at;
    return 1;
}

static int write_row(Output *out, Template *t, const char *row, Py_ssize_t width, Window window) {
    int64_t start = item(row, START), count = item(row, COUNT), room = t->data.len;
    if (start < 0 || start > room) return impossible();
    if (count < 0 || count > room || count * t->itemsize > room - start) return impossible();
    if (!t->parts && !split_opening(t)) return 0;
    if (t->field_count > (t->fields_in_data ? (room - start) / 8 : width - FIELDS)) return impossible();
    const char *values = (const char *)t->data.buf + start;
    if (window.first == 0 && !write_opening(out, t, t->fields_in_data ? values : row + 8 * FIELDS)) return 0;
    if (count && !write_values(out, values, count, window, t)) return 0;
    return window.stop < count || !t->closing.size || write_bytes(out, t->closing);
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
    if (!PyTuple_Check(fields)) return impossible();
    if (!PyArg_ParseTuple(fields, "y#y#y*O!O!O!p", BYTES(opening), BYTES(closing), &t->data, &PyTuple_Type, &values,
                          &PyTuple_Type, &breaks, &PyTuple_Type, &t->words, &t->fields_in_data) ||
        !PyArg_ParseTuple(values, "CiCpy#y#y#Y", &t->kind, &t->itemsize, &t->notation, &t->signed_nan, BYTES(mark),
                          BYTES(unmark), BYTES(widened), &cells) ||
        !PyArg_ParseTuple(breaks, "y#y#y#ip", BYTES(separator), BYTES(line_break), BYTES(periods), &t->phase,
                          &t->brackets))
        return 0;
    t->cells = PyByteArray_AsString(cells);
    return is_sound(t, PyByteArray_Size(cells)) || impossible();
}

static PyObject *format_rows(PyObject *module, PyObject *args) {
    PyObject *given;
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
    int64_t *ends = malloc((row_count + 1) * sizeof *ends);
    Output out = {NULL, NULL, NULL};
    int sound = templates && ends ? reserve(&out, 0) : PyErr_NoMemory() != NULL;
    for (Py_ssize_t index = 0; sound && index < template_count; index++)
        sound = read_template(PyTuple_GetItem(given, index), &templates[index]);
    for (Py_ssize_t number = 0; sound && number < row_count; number++) {
        const char *row = rows.at + 8 * width * number;
        int64_t index = item(row, INDEX);
        if (index < 0 || index >= template_count) sound = impossible();
        else sound = write_row(&out, &templates[index], row, width, window);
        ends[number] = out.at - out.start;
    }
    PyObject *result = sound ? Py_BuildValue("y#y#", out.start, out.at - out.start, ends, 8 * row_count) : NULL;
    for (Py_ssize_t index = 0; templates && index < template_count; index++) {
        PyBuffer_Release(&templates[index].data);
        free(templates[index].parts);
    }
    free(templates);
    free(ends);
    free(out.start);
    return result;
}

PyMethodDef formatting_methods[] = {{"format_rows", format_rows, METH_VARARGS, NULL}, {NULL}};
