/* Probe: what Python tells the tap about one callable. */
#include "tap.h"

#include <structmember.h>

static PyObject *probe_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    int role, sampled;
    PyObject *tag, *positional, *keywords;
    if (!PyArg_ParseTuple(args, "iOSO!i", &role, &tag, &positional, &PyDict_Type, &keywords, &sampled)) return NULL;
    if (PyBytes_GET_SIZE(positional) == 0 || sampled > SAMPLED_INPUTS)
        return PyErr_Format(PyExc_ValueError, "a probe needs a mode, and samples at most %d inputs", SAMPLED_INPUTS);
    Probe *probe = (Probe *)type->tp_alloc(type, 0);
    if (!probe) return NULL;
    probe->role = role;
    probe->tag = Py_NewRef(tag);
    probe->positional = Py_NewRef(positional);
    probe->keywords = Py_NewRef(keywords);
    probe->sampled = sampled;
    return (PyObject *)probe;
}

static void probe_dealloc(PyObject *self) {
    Probe *probe = (Probe *)self;
    Py_DECREF(probe->tag);
    Py_DECREF(probe->positional);
    Py_DECREF(probe->keywords);
    Py_TYPE(self)->tp_free(self);
}

static PyMemberDef probe_members[] = {{"tag", T_OBJECT_EX, offsetof(Probe, tag), READONLY, NULL}, {0}};

PyTypeObject ProbeType = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "flopcal.counting.tap._tap.Probe",
    .tp_basicsize = sizeof(Probe),
    .tp_new = probe_new,
    .tp_dealloc = probe_dealloc,
    .tp_members = probe_members,
};

/* Like PyDict_Next, for either way of passing keywords. */
bool next_keyword(const Arguments *arguments, Py_ssize_t *position, PyObject **name, PyObject **value) {
    if (arguments->dict) return PyDict_Next(arguments->dict, position, name, value);
    if (!arguments->names || *position >= PyTuple_GET_SIZE(arguments->names)) return false;
    *name = PyTuple_GET_ITEM(arguments->names, *position);
    *value = arguments->args[arguments->count + (*position)++];
    return true;
}
