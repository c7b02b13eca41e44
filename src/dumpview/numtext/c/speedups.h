/* What the C files share. Each is the twin of the file of its name in ../reference, which says what it does.
 * They hold no layout of a dump, trust no offset that they are handed, and loop without the GIL. */
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* Dumps are little-endian, and values are read with memcpy. Elsewhere the build fails, and the reference runs. */
#if PY_BIG_ENDIAN
#error "needs a little-endian machine"
#endif

extern PyMethodDef parsing_methods[];
extern PyMethodDef figures_methods[];
void fill_digit_tables(void);
extern PyMethodDef formatting_methods[];
extern PyMethodDef walking_methods[];

static inline PyObject *value_error(const char *message) {
    PyErr_SetString(PyExc_ValueError, message);
    return NULL;
}
