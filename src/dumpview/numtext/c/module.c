#include "speedups.h"

static int add_functions(PyObject *module) {
    PyMethodDef *tables[] = {
        errors_methods,
        parsing_methods,
        figures_methods,
        formatting_methods,
        walking_methods,
    };
    fill_digit_tables();
    for (size_t i = 0; i < sizeof tables / sizeof *tables; i++)
        if (PyModule_AddFunctions(module, tables[i]) < 0) return -1;
    return 0;
}

static PyModuleDef_Slot slots[] = {{Py_mod_exec, (void *)add_functions}, {0, NULL}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "dumpview.numtext._speedups", .m_slots = slots};

PyMODINIT_FUNC PyInit__speedups(void) { return PyModuleDef_Init(&definition); }
