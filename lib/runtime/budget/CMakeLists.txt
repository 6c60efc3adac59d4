add_library(flip_policy STATIC budget.cc history.cc policy.cc sample_weights.cc sampling_pace.cc step_test.cc)
target_compile_options(flip_policy PRIVATE ${no_canary})
