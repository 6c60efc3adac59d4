// An OMPT tool that says how many parallel regions it has seen.
#include <omp-tools.h>
#include <stdio.h>

static int regions;

static void on_parallel_begin(void) { ++regions; }

static int initialize(ompt_function_lookup_t look_up, int device, ompt_data_t* data) {
  (void)device, (void)data;
  ((ompt_set_callback_t)look_up("ompt_set_callback"))(ompt_callback_parallel_begin, on_parallel_begin);
  return 1;
}

static void finalize(ompt_data_t* data) {
  (void)data;
  printf("the tool saw %d regions\n", regions);
}

ompt_start_tool_result_t* ompt_start_tool(unsigned version, const char* runtime) {
  (void)version, (void)runtime;
  static ompt_start_tool_result_t tool = {initialize, finalize, {0}};
  return &tool;
}
