// The library that Kokkos or NVTX loads as its tool. It has no code for their events: dlsym() asks libflip.so
// for each entry point, and gets FLIP's, that of the user's own tool, or none. So an event that nobody wants
// costs nothing, and libflip.so exports no name that would hide a tool's.

typedef void Function(void);

Function* flip_find_entry_point_v1(const char* name);

#define ENTRY_POINT(name)                                                                              \
  __attribute__((used)) static Function* find_##name(void) { return flip_find_entry_point_v1(#name); } \
  __attribute__((visibility("default"), ifunc("find_" #name))) void name(void);

#ifdef FLIP_FOR_nvtx
ENTRY_POINT(InitializeInjectionNvtx2)
#else
ENTRY_POINT(kokkosp_allocate_data)
ENTRY_POINT(kokkosp_begin_context)
ENTRY_POINT(kokkosp_begin_deep_copy)
ENTRY_POINT(kokkosp_begin_fence)
ENTRY_POINT(kokkosp_begin_parallel_for)
ENTRY_POINT(kokkosp_begin_parallel_reduce)
ENTRY_POINT(kokkosp_begin_parallel_scan)
ENTRY_POINT(kokkosp_create_profile_section)
ENTRY_POINT(kokkosp_deallocate_data)
ENTRY_POINT(kokkosp_declare_input_type)
ENTRY_POINT(kokkosp_declare_metadata)
ENTRY_POINT(kokkosp_declare_optimization_goal)
ENTRY_POINT(kokkosp_declare_output_type)
ENTRY_POINT(kokkosp_destroy_profile_section)
ENTRY_POINT(kokkosp_dual_view_modify)
ENTRY_POINT(kokkosp_dual_view_sync)
ENTRY_POINT(kokkosp_end_context)
ENTRY_POINT(kokkosp_end_deep_copy)
ENTRY_POINT(kokkosp_end_fence)
ENTRY_POINT(kokkosp_end_parallel_for)
ENTRY_POINT(kokkosp_end_parallel_reduce)
ENTRY_POINT(kokkosp_end_parallel_scan)
ENTRY_POINT(kokkosp_finalize_library)
ENTRY_POINT(kokkosp_init_library)
ENTRY_POINT(kokkosp_parse_args)
ENTRY_POINT(kokkosp_pop_profile_region)
ENTRY_POINT(kokkosp_print_help)
ENTRY_POINT(kokkosp_profile_event)
ENTRY_POINT(kokkosp_provide_tool_programming_interface)
ENTRY_POINT(kokkosp_push_profile_region)
ENTRY_POINT(kokkosp_request_tool_settings)
ENTRY_POINT(kokkosp_request_values)
ENTRY_POINT(kokkosp_start_profile_section)
ENTRY_POINT(kokkosp_stop_profile_section)
#endif
