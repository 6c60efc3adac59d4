// flip._regions: the calls of <flip/flip.h>. A profiled interpreter loads it, so it needs only libc.

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <alloca.h>
#include <dlfcn.h>

#include "flip/abi.h"

enum { kMaxDepth = 256, kStackStep = 16 };

static const struct flip_api* api;  // Null without FLIP.
static _Thread_local unsigned depth;

typedef struct {
  PyObject base;
  PyObject* name;  // UTF-8 bytes.
  int is_phase;
} Region;

// FLIP tells a recursion from a forgotten end by a deeper stack, and Python recurses without one. So each
// level of nesting makes its calls from further down. The empty statement rules out a tail call.
static __attribute__((noinline)) void Call(void (*call)(const char*, size_t), const Region* region) {
  void* gap = alloca(kStackStep * (size_t)(depth < kMaxDepth ? depth + 1 : kMaxDepth + 1));
  __asm__ __volatile__("" : : "r"(gap));
  call(PyBytes_AS_STRING(region->name), PyBytes_GET_SIZE(region->name));
  __asm__ __volatile__("");
}

static PyObject* Enter(PyObject* self, PyObject* Py_UNUSED(none)) {
  const Region* region = (Region*)self;
  if (api == NULL) Py_RETURN_NONE;
  Call(region->is_phase ? api->begin_phase : api->begin_region, region);
  if (depth >= kMaxDepth) Call(api->end, region);  // FLIP only counts those.
  ++depth;
  Py_RETURN_NONE;
}

static PyObject* Exit(PyObject* self, PyObject* const* Py_UNUSED(exception), Py_ssize_t Py_UNUSED(count)) {
  if (api == NULL) Py_RETURN_NONE;
  if (depth > 0) --depth;  // A generator may go on in another thread.
  if (depth < kMaxDepth) Call(api->end, (Region*)self);
  Py_RETURN_NONE;
}

static PyObject* New(PyTypeObject* type, PyObject* arguments, PyObject* keywords, int is_phase) {
  static char* names[] = {"name", NULL};
  PyObject* name = NULL;
  if (!PyArg_ParseTupleAndKeywords(arguments, keywords, is_phase ? "U:phase" : "U:region", names, &name))
    return NULL;
  Region* region = (Region*)type->tp_alloc(type, 0);
  if (region == NULL) return NULL;
  region->is_phase = is_phase;
  region->name = PyUnicode_AsEncodedString(name, "utf-8", "backslashreplace");
  if (region->name == NULL) Py_CLEAR(region);
  return (PyObject*)region;
}

static PyObject* NewRegion(PyTypeObject* type, PyObject* arguments, PyObject* keywords) {
  return New(type, arguments, keywords, 0);
}

static PyObject* NewPhase(PyTypeObject* type, PyObject* arguments, PyObject* keywords) {
  return New(type, arguments, keywords, 1);
}

static void Delete(PyObject* self) {
  PyTypeObject* type = Py_TYPE(self);
  Py_XDECREF(((Region*)self)->name);
  type->tp_free(self);
  Py_DECREF(type);
}

static PyObject* Start(PyObject* Py_UNUSED(module), PyObject* Py_UNUSED(none)) {
  if (api != NULL) api->start();
  Py_RETURN_NONE;
}

static PyObject* Stop(PyObject* Py_UNUSED(module), PyObject* Py_UNUSED(none)) {
  if (api != NULL) api->stop();
  Py_RETURN_NONE;
}

static PyObject* IsRecording(PyObject* Py_UNUSED(module), PyObject* Py_UNUSED(none)) {
  return PyBool_FromLong(api != NULL && __atomic_load_n((const int*)api->recording, __ATOMIC_RELAXED));
}

static PyObject* Snapshot(PyObject* Py_UNUSED(module), PyObject* Py_UNUSED(none)) {
  if (api == NULL) Py_RETURN_NONE;
  PyThreadState* state = PyEval_SaveThread();
  api->snapshot();
  PyEval_RestoreThread(state);
  Py_RETURN_NONE;
}

static PyMethodDef region_methods[] = {{"__enter__", Enter, METH_NOARGS, NULL},
                                       {"__exit__", (PyCFunction)(void (*)(void))Exit, METH_FASTCALL, NULL},
                                       {NULL, NULL, 0, NULL}};

static PyMethodDef functions[] = {
    {"start", Start, METH_NOARGS, "Resumes recording, on all threads."},
    {"stop", Stop, METH_NOARGS, "Stops recording, on all threads."},
    {"is_recording", IsRecording, METH_NOARGS, "False after stop(), and without FLIP."},
    {"snapshot", Snapshot, METH_NOARGS, "Writes this process's profile so far, and waits for that."},
    {NULL, NULL, 0, NULL}};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "flip._regions", .m_size = -1,
                                 .m_methods = functions};

static int AddType(PyObject* module, const char* name, newfunc constructor) {
  PyType_Slot slots[] = {
      {Py_tp_new, constructor}, {Py_tp_dealloc, Delete}, {Py_tp_methods, region_methods}, {0, NULL}};
  PyType_Spec specification = {name, sizeof(Region), 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
  PyObject* type = PyType_FromSpec(&specification);
  const int status = type != NULL ? PyModule_AddType(module, (PyTypeObject*)type) : -1;
  Py_XDECREF(type);
  return status;
}

PyMODINIT_FUNC PyInit__regions(void) {
  api = dlsym(RTLD_DEFAULT, "flip_api_v1");
  void (*set_interpreter)(uintptr_t, uintptr_t) = dlsym(RTLD_DEFAULT, "flip_set_interpreter_v1");
  dlerror();
  if (set_interpreter != NULL) set_interpreter((uintptr_t)PyEval_EvalCode, (uintptr_t)Call);
  PyObject* module = PyModule_Create(&definition);
  if (module != NULL && (AddType(module, "flip._regions.Region", NewRegion) != 0 ||
                         AddType(module, "flip._regions.Phase", NewPhase) != 0)) {
    Py_CLEAR(module);
  }
  return module;
}
