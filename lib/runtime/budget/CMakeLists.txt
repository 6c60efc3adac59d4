add_library(flip_policy STATIC budget.cc history.cc policy.cc sampling_pace.cc)
target_compile_options(flip_policy PRIVATE ${no_canary})
