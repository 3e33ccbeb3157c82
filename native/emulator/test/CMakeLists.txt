find_package(GTest REQUIRED)
include(GoogleTest)

add_executable(emulator_test
  arithmetic_test.cpp bootstrap_test.cpp collectives_test.cpp device_test.cpp failure_test.cpp group_test.cpp
  harness.cpp leaving_test.cpp memory_test.cpp stream_test.cpp topology_test.cpp work_queue_test.cpp)
target_compile_options(emulator_test PRIVATE -O0)
target_link_libraries(emulator_test PRIVATE driver runtime13 nccl GTest::gtest_main)
gtest_discover_tests(emulator_test)
