// Names that invite confusion. The labels are what other compilers emit.
#include "common.h"

#define LABELLED(function, label)     \
  void function(void) __asm__(label); \
  TRACED void function(void) { spin(__LINE__); }

#define CALL(function, times) \
  for (int call = 0; call < (times); ++call) function()

void call_namesake(void);

TRACED static void namesake(void) { spin(1); }

// As mangled types, these two would be `float` and `int`.
TRACED void f(void) { spin(2); }
TRACED void i(void) { spin(3); }

LABELLED(gfortran_procedure, "__solver_MOD_step")
LABELLED(flang_procedure, "_QMsolverPstep")
LABELLED(external_procedure, "step_")
LABELLED(whole, "step")
LABELLED(cold_clone, "step.cold")
LABELLED(first_part, "step.part.0")
LABELLED(second_part, "step.part.1")
LABELLED(cxx_function, "_Z4stepi")
LABELLED(cxx_part, "_Z4stepi.part.0")

int main(void) {
  CALL(namesake, 1000);
  call_namesake();
  CALL(f, 3000);
  CALL(i, 4000);
  CALL(gfortran_procedure, 5000);
  CALL(flang_procedure, 6000);
  CALL(external_procedure, 7000);
  CALL(whole, 8000);
  CALL(cold_clone, 9000);
  CALL(first_part, 10000);
  CALL(second_part, 11000);
  CALL(cxx_function, 12000);
  CALL(cxx_part, 13000);
}
