/* What the C files share. Each is the twin of the file of its name in ../reference, which says what it does.
 * They hold no layout of a dump, and trust no offset that they are handed. */
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* Dumps are little-endian, and values are read with memcpy. Elsewhere the build fails, and the reference runs. */
#if PY_BIG_ENDIAN
#error "needs a little-endian machine"
#endif

extern PyMethodDef errors_methods[];
extern PyMethodDef parsing_methods[];
extern PyMethodDef figures_methods[];
void fill_digit_tables(void);
extern PyMethodDef formatting_methods[];
extern PyMethodDef walking_methods[];

static inline int64_t item(const char *items, int64_t index) {
    int64_t number;
    memcpy(&number, items + 8 * index, 8);
    return number;
}

static inline PyObject *value_error(const char *message) {
    PyErr_SetString(PyExc_ValueError, message);
    return NULL;
}
