flip_unit_test(papi_test SOURCES papi_test.cc)
