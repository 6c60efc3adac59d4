// An extension module whose function runs without the interpreter's lock.
#include <Python.h>

#include "common.h"

TRACED void leaf(void) { spin(5); }

TRACED PyObject* work(PyObject* module, PyObject* argument) {
  const long calls = PyLong_AsLong(argument);
  PyThreadState* state = PyEval_SaveThread();
  for (long i = 0; i < calls; ++i) leaf();
  PyEval_RestoreThread(state);
  return PyLong_FromLong(calls);
}

static PyMethodDef methods[] = {{"work", work, METH_O, NULL}, {NULL, NULL, 0, NULL}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "extension", NULL, -1, methods};

PyMODINIT_FUNC PyInit_extension(void) { return PyModule_Create(&definition); }
