/* Evidence that compiled code without a formula did floating-point work. There are two kinds, because each
   has a gap: the CPU's "inexact" flag misses exact arithmetic and other threads, and a look at the arguments
   misses data that the library keeps to itself. */
#include "tap.h"

#include <fenv.h>

#define DEEPEST_CONTAINER 2
#define MEMBERS_LOOKED_AT 16

static PyObject *dtype_name;
static fexcept_t raised_flag; /* the inexact flag, set */

int foreign_setup(void) { return (dtype_name = PyUnicode_InternFromString("dtype")) ? 0 : -1; }

/* Clears the flag, and says whether it was set. */
bool inexact_begin(void) {
    if (!fetestexcept(FE_INEXACT)) return false;
    fegetexceptflag(&raised_flag, FE_INEXACT);
    feclearexcept(FE_INEXACT);
    return true;
}

/* Says whether a result was rounded meanwhile, and leaves the flag as it would have been without us. */
bool inexact_end(bool was_raised) {
    if (fetestexcept(FE_INEXACT)) return true;
    if (was_raised) fesetexceptflag(&raised_flag, FE_INEXACT);
    return false;
}

static bool names_floats(const char *name) {
    return name && (strstr(name, "float") || strstr(name, "double") || strstr(name, "complex"));
}

/* A tensor of some other library. */
static NOINLINE bool has_float_dtype(PyObject *object) {
    if (PyErr_Occurred()) return false;
    unsigned paused = bookkeeping_begin();
    PyObject *dtype = PyObject_GetAttr(object, dtype_name);
    PyObject *name = dtype && !PyArray_DescrCheck(dtype) ? PyObject_Str(dtype) : NULL;
    bool floats = name ? names_floats(PyUnicode_AsUTF8(name))
                       : dtype && PyArray_DescrCheck(dtype) && names_floats(((PyArray_Descr *)dtype)->typeobj->tp_name);
    Py_XDECREF(name);
    Py_XDECREF(dtype);
    forgive_error();
    bookkeeping_end(paused);
    return floats;
}

static bool is_float_data(PyObject *object, int depth) {
    if (!object || PyType_Check(object) || PyModule_Check(object)) return false;
    if (PyArray_IsAnyScalar(object))
        return PyFloat_Check(object) || PyComplex_Check(object) || PyArray_IsScalar(object, Inexact);
    if (PyArray_Check(object)) return PyArray_ISFLOAT((PyArrayObject *)object) || PyArray_ISCOMPLEX((PyArrayObject *)object);
    if (PyTuple_Check(object) || PyList_Check(object)) {
        bool floats = false;
        for (Py_ssize_t i = 0; !floats && depth < DEEPEST_CONTAINER && i < MEMBERS_LOOKED_AT; i++) {
            if (i >= PySequence_Fast_GET_SIZE(object)) break;
            PyObject *member = Py_NewRef(PySequence_Fast_GET_ITEM(object, i));
            floats = is_float_data(member, depth + 1);
            Py_DECREF(member);
        }
        return floats;
    }
    if (_PyType_Lookup(Py_TYPE(object), dtype_name)) return has_float_dtype(object);
    const char *name = Py_TYPE(object)->tp_name;
    return strstr(name, "c_double") || strstr(name, "c_float"); /* ctypes' pointers and arrays */
}

/* Whether floats, or arrays of them, went in or came out. */
bool handles_floats(const Arguments *arguments, PyObject *result) {
    if (is_float_data(result, 0) || is_float_data(arguments->self, 0)) return true;
    for (Py_ssize_t i = 0; i < arguments->count; i++)
        if (is_float_data(arguments->args[i], 0)) return true;
    PyObject *name, *value;
    for (Py_ssize_t at = 0; next_keyword(arguments, &at, &name, &value);)
        if (is_float_data(value, 0)) return true;
    return false;
}

static void describe_attribute(Key *key, PyObject *object, const char *name) {
    PyObject *text = PyErr_Occurred() ? NULL : PyObject_GetAttrString(object, name);
    forgive_error();
    key_text(key, text);
    Py_XDECREF(text);
}

/* Adds (type, module, qualified name, name): text, so that the callable itself is not kept alive. */
void describe_callable(Key *key, PyObject *callable) {
    unsigned paused = bookkeeping_begin();
    key_tuple(key, 4);
    key_object(key, (PyObject *)Py_TYPE(callable));
    describe_attribute(key, callable, "__module__");
    describe_attribute(key, callable, "__qualname__");
    describe_attribute(key, callable, "__name__");
    bookkeeping_end(paused);
}
