# A program's own kernels: NVRTC's stand-in compiles them for the CPU, and the driver loads and launches them.
target_sources(driver PRIVATE module.cpp module_api.cpp)
target_link_libraries(driver PRIVATE ${CMAKE_DL_LIBS})

add_library(compiler OBJECT api.cpp compiler.cpp)
target_compile_definitions(compiler PRIVATE
  HOST_COMPILER="${CMAKE_CXX_COMPILER}" KERNEL_PRELUDE="${CMAKE_CURRENT_SOURCE_DIR}/prelude.h")
foreach(abi 12 13)
  add_stand_in(nvrtc${abi} NAME nvrtc ABI ${abi} SYMBOL_VERSION libnvrtc.so.${abi} EXPORTS "nvrtc*")
  target_link_libraries(nvrtc${abi} PRIVATE compiler driver)
endforeach()

if(JCCL_EMULATOR_TESTS)
  target_sources(emulator_test PRIVATE test/kernel_test.cpp test/timing_test.cpp)
  target_link_libraries(emulator_test PRIVATE nvrtc13)
endif()
