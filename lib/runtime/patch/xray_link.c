// Linked into programs and libraries that use the compiler-rt engine. In a library the functions are all
// null.

#include "runtime/patch/xray_link.h"

#define IF_LINKED __attribute__((weak, visibility("hidden")))

IF_LINKED int __xray_set_handler(void (*handler)(int32_t, int));
IF_LINKED int __xray_patch_function(int32_t id);
IF_LINKED int __xray_unpatch_function(int32_t id);
IF_LINKED int __xray_patch(void);
IF_LINKED uintptr_t __xray_function_address(int32_t id);
IF_LINKED size_t __xray_max_function_id(void);
IF_LINKED size_t __xray_num_objects(void);
IF_LINKED int __xray_patch_object(int32_t object);
IF_LINKED size_t __xray_max_function_id_in_object(int32_t object);
IF_LINKED void __xray_FunctionEntry(void);
IF_LINKED void __xray_FunctionExit(void);

__attribute__((visibility("default"))) const struct flip_xray_functions flip_xray_link = {
    .size = sizeof(struct flip_xray_functions),
    .set_handler = __xray_set_handler,
    .patch_function = __xray_patch_function,
    .unpatch_function = __xray_unpatch_function,
    .patch = __xray_patch,
    .function_address = __xray_function_address,
    .max_function_id = __xray_max_function_id,
    .num_objects = __xray_num_objects,
    .patch_object = __xray_patch_object,
    .max_function_id_in_object = __xray_max_function_id_in_object,
    .function_entry = __xray_FunctionEntry,
    .function_exit = __xray_FunctionExit,
};

__attribute__((weak, visibility("default"))) void flip_xray_object_registered(void);

// A library registers with compiler-rt in a constructor of priority 0. The program's own start at 101.
__attribute__((constructor(1))) static void Announce(void) {
  if (flip_xray_object_registered) flip_xray_object_registered();
}
