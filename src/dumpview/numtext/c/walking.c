#include "speedups.h"

static PyObject *walk_records(PyObject *module, PyObject *args) {
    const char *data;
    Py_ssize_t size, at, end, head_size, length_at, alignment, count = 0;
    if (!PyArg_ParseTuple(args, "y#nnnnn", &data, &size, &at, &end, &head_size, &length_at, &alignment)) return NULL;
    if (at < 0 || end < 0 || length_at < 0 || head_size < 4 || length_at > head_size - 4 || alignment < 1)
        return value_error("impossible record layout");
    if (end > size) end = size;
    int64_t *bounds = malloc(((end > at ? end - at : 0) / head_size + 1) * sizeof *bounds);
    if (!bounds) return PyErr_NoMemory();
    Py_BEGIN_ALLOW_THREADS
    bounds[count++] = at;
    while (end - at >= head_size) {
        uint32_t length;
        memcpy(&length, data + at + length_at, sizeof length);
        if (length % alignment || length > (size_t)(end - at - head_size)) break;
        bounds[count++] = at += head_size + length;
    }
    Py_END_ALLOW_THREADS
    PyObject *result = PyBytes_FromStringAndSize((const char *)bounds, count * sizeof *bounds);
    free(bounds);
    return result;
}

PyMethodDef walking_methods[] = {{"walk_records", walk_records, METH_VARARGS, NULL}, {NULL}};
