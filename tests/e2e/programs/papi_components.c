// Prints the components of PAPI that can count something on this machine.

#include <papi.h>
#include <stdio.h>

int main(void) {
  if (PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT) return 1;
  for (int index = 0; index < PAPI_num_components(); ++index) {
    const PAPI_component_info_t* component = PAPI_get_component_info(index);
    if (!component->disabled && component->num_native_events > 0) puts(component->name);
  }
  return 0;
}
