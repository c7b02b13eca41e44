#include "speedups.h"

static int is_among(const char *tag, const char *tags, Py_ssize_t tags_size) {
    for (Py_ssize_t at = 0; at < tags_size; at += 4)
        if (!memcmp(tag, tags + at, 4)) return 1;
    return 0;
}

static PyObject *bytes_of(int64_t *offsets, Py_ssize_t count) {
    PyObject *result = PyBytes_FromStringAndSize((const char *)offsets, count * sizeof *offsets);
    free(offsets);
    return result;
}

static PyObject *walk_records(PyObject *module, PyObject *args) {
    const char *data, *tags = NULL;
    Py_ssize_t size, at, end, head_size, length_at, alignment, tag_at = 0, tags_size = 0, count = 0;
    if (!PyArg_ParseTuple(args, "y#nnnnn|ny#", &data, &size, &at, &end, &head_size, &length_at, &alignment, &tag_at,
                          &tags, &tags_size))
        return NULL;
    if (at < 0 || end < 0 || head_size < 4 || length_at < 0 || length_at > head_size - 4 || alignment < 1 ||
        tag_at < 0 || tag_at > head_size - 4 || tags_size % 4)
        return value_error("impossible record layout");
    if (end > size) end = size;
    int64_t *bounds = malloc(((end > at ? end - at : 0) / head_size + 1) * sizeof *bounds);
    if (!bounds) return PyErr_NoMemory();
    Py_BEGIN_ALLOW_THREADS
    bounds[count++] = at;
    while (end - at >= head_size) {
        uint32_t length;
        memcpy(&length, data + at + length_at, sizeof length);
        if (length % (size_t)alignment || length > (size_t)(end - at - head_size)) break;
        if (tags_size && !is_among(data + at + tag_at, tags, tags_size)) break;
        bounds[count++] = at += head_size + length;
    }
    Py_END_ALLOW_THREADS
    return bytes_of(bounds, count);
}

static int are_rising_offsets(const char *offsets, Py_ssize_t size) {
    for (Py_ssize_t i = 0; i < size / 8; i++)
        if (item(offsets, i) < (i ? item(offsets, i - 1) : 0)) return 0;
    return size % 8 == 0;
}

static PyObject *equal_stretches(PyObject *module, PyObject *args) {
    const char *data, *other, *starts, *ends;
    Py_ssize_t size, other_size, starts_size, ends_size, count = 0, next_end = 0;
    if (!PyArg_ParseTuple(args, "y#y#y#y#", &data, &size, &other, &other_size, &starts, &starts_size, &ends,
                          &ends_size))
        return NULL;
    if (!are_rising_offsets(starts, starts_size) || !are_rising_offsets(ends, ends_size))
        return value_error("impossible offsets");
    if (size > other_size) size = other_size;
    int64_t *found = malloc(((size_t)starts_size / 8 + 1) * 2 * sizeof *found), equal_to = 0;
    if (!found) return PyErr_NoMemory();
    Py_BEGIN_ALLOW_THREADS
    for (Py_ssize_t i = 0; i < starts_size / 8; i++) {
        int64_t start = item(starts, i), end = start;
        if (start < equal_to || start >= size) continue;
        for (equal_to = start; size - equal_to >= 8 && !memcmp(data + equal_to, other + equal_to, 8);) equal_to += 8;
        while (equal_to < size && data[equal_to] == other[equal_to]) equal_to++;
        while (next_end < ends_size / 8 && item(ends, next_end) <= equal_to) end = item(ends, next_end++);
        if (end > start) found[count++] = start, found[count++] = end;
    }
    Py_END_ALLOW_THREADS
    return bytes_of(found, count);
}

typedef struct { const char *at; size_t size; int64_t number; } String;

static int opens_with(const char *text, size_t size, const String *string) {
    return string->at && string->size < size && !memcmp(text, string->at, string->size + 1);
}

/* Returns the string's number in the dict, where a new one is added, or -1 with an exception. */
static int64_t number_in(PyObject *numbers, const char *string, size_t size) {
    PyObject *key = PyBytes_FromStringAndSize(string, size), *next = PyLong_FromSsize_t(PyDict_Size(numbers));
    PyObject *number = key && next ? PyDict_GetItem(numbers, key) : NULL;
    if (!number && key && next && !PyDict_SetItem(numbers, key, next)) number = next;
    int64_t result = number ? PyLong_AsLongLong(number) : -1;
    Py_XDECREF(key);
    Py_XDECREF(next);
    return result;
}

static uint8_t hash_of(const char *string, size_t size) {
    uint64_t hash = size;
    for (size_t at = 0; size < 8 && at < size; at++) hash = hash << 8 | (uint8_t)string[at];
    for (size_t at = 0; at + 8 < size; at += 8) hash = 31 * hash + item(string + at, 0);
    return (hash + (size < 8 ? 0 : item(string + size - 8, 0))) * 0x9E3779B97F4A7C15 >> 56;
}

static PyObject *find_strings(PyObject *module, PyObject *args) {
    const char *data, *starts, *ends;
    Py_ssize_t size, starts_size, ends_size, row = 0;
    if (!PyArg_ParseTuple(args, "y#y#y#", &data, &size, &starts, &starts_size, &ends, &ends_size)) return NULL;
    if (starts_size % 8 || starts_size != ends_size) return value_error("impossible offsets");
    int64_t *found = malloc(starts_size + 1);
    PyObject *numbers = found ? PyDict_New() : PyErr_NoMemory(), *result = NULL;
    String recent[256] = {{NULL}}; /* by their hash; they spare most rows an object and a look at the dict */
    String *known = recent;
    for (; numbers && row < starts_size / 8; row++) {
        int64_t start = item(starts, row), end = Py_MIN(item(ends, row), size);
        found[row] = -1;
        if (start < 0 || start >= end) continue;
        if (!opens_with(data + start, end - start, known)) {
            const char *stop = memchr(data + start, 0, end - start);
            if (!stop) continue;
            size_t length = stop - (data + start);
            known = &recent[hash_of(data + start, length)];
            if (!opens_with(data + start, end - start, known))
                *known = (String){data + start, length, number_in(numbers, data + start, length)};
        }
        if ((found[row] = known->number) < 0) break;
    }
    if (!PyErr_Occurred()) result = Py_BuildValue("Ny#", PyDict_Keys(numbers), found, starts_size);
    Py_XDECREF(numbers);
    free(found);
    return result;
}

PyMethodDef walking_methods[] = {
    {"find_strings", find_strings, METH_VARARGS, NULL},
    {"walk_records", walk_records, METH_VARARGS, NULL},
    {"equal_stretches", equal_stretches, METH_VARARGS, NULL},
    {NULL},
};
