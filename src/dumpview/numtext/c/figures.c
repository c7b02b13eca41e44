#include "speedups.h"

#define STRETCH 32 /* patterns that are passed over together if none of them occurs */

static PyObject *count_patterns(PyObject *module, PyObject *args) {
    const char *bytes;
    Py_ssize_t size, itemsize, found = 0;
    if (!PyArg_ParseTuple(args, "y#n", &bytes, &size, &itemsize)) return NULL;
    const unsigned char *data = (const unsigned char *)bytes;
    if (itemsize < 1 || itemsize > 2 || size % itemsize || (uint64_t)size > UINT32_MAX)
        return value_error("impossible size");
    size_t possible = (size_t)1 << 8 * itemsize;
    uint32_t *counts = malloc(2 * possible * sizeof *counts);
    if (!counts) return PyErr_NoMemory();
    memset(counts, 0, possible * sizeof *counts);
    uint32_t *patterns = counts + possible;
    Py_BEGIN_ALLOW_THREADS
    if (itemsize == 1)
        for (Py_ssize_t at = 0; at < size; at++) counts[data[at]]++;
    else
        for (Py_ssize_t at = 0; at < size; at += 2) {
            uint16_t pattern;
            memcpy(&pattern, data + at, sizeof pattern);
            counts[pattern]++;
        }
    for (size_t first = 0; first < possible; first += STRETCH) {
        uint32_t any = 0;
        for (size_t step = 0; step < STRETCH; step++) any |= counts[first + step];
        if (!any) continue;
        for (size_t pattern = first; pattern < first + STRETCH; pattern++) {
            uint32_t count = counts[pattern];
            patterns[found] = (uint32_t)pattern;
            counts[found] = count;
            found += count != 0;
        }
    }
    Py_END_ALLOW_THREADS
    Py_ssize_t used = found * sizeof *counts;
    PyObject *result = Py_BuildValue("y#y#", (const char *)patterns, used, (const char *)counts, used);
    free(counts);
    return result;
}

static inline double double_at(const char *column, Py_ssize_t row) {
    double value;
    memcpy(&value, column + row * sizeof value, sizeof value);
    return value;
}

static PyObject *count_bins(PyObject *module, PyObject *args) {
    const char *values, *weights, *counts, *scales, *firsts;
    Py_ssize_t size, weights_size, counts_size, scales_size, firsts_size, bins, row = 0;
    if (!PyArg_ParseTuple(args, "y#y#y#y#y#n", &values, &size, &weights, &weights_size, &counts, &counts_size,
                          &scales, &scales_size, &firsts, &firsts_size, &bins)) return NULL;
    if (size % 8 || (weights_size && weights_size != size) || counts_size % 8 || scales_size != counts_size
        || firsts_size != counts_size || bins < 1 || bins > 256) return value_error("impossible size");
    Py_ssize_t groups = counts_size / 8, rows = size / 8;
    double *totals = calloc(groups + 1, bins * sizeof *totals);
    if (!totals) return PyErr_NoMemory();
    int sound = 1;
    Py_BEGIN_ALLOW_THREADS
    for (Py_ssize_t group = 0; sound && group < groups; group++) {
        int64_t count;
        memcpy(&count, counts + group * 8, 8);
        double scale = double_at(scales, group), first = double_at(firsts, group), *own = totals + group * bins;
        sound = count >= 0 && count <= rows - row && first > -1e15 && first < 1e15 && first == (double)(int64_t)first;
        if (!sound) break;
        double past = first + (double)bins;
        for (Py_ssize_t end = row + (Py_ssize_t)count; row < end; row++) {
            double scaled = double_at(values, row) * scale;
            if (!(scaled >= first && scaled < past)) { sound = 0; break; }
            int64_t whole = (int64_t)scaled; /* floor() is a call on plain x86-64 */
            own[whole - ((double)whole > scaled) - (int64_t)first] += weights_size ? double_at(weights, row) : 1;
        }
    }
    Py_END_ALLOW_THREADS
    PyObject *result = sound && row == rows ? PyBytes_FromStringAndSize((const char *)totals, counts_size * bins)
                                            : value_error("the values do not fit the groups and their bins");
    free(totals);
    return result;
}

PyMethodDef figures_methods[] = {
    {"count_patterns", count_patterns, METH_VARARGS, NULL}, {"count_bins", count_bins, METH_VARARGS, NULL}, {NULL}};
