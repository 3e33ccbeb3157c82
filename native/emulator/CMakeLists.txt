# CPU stand-ins for the CUDA driver, the CUDA runtime and NCCL. See docs/emulator.md.
cmake_minimum_required(VERSION 3.18)
project(jccl_gpu_emulator LANGUAGES CXX)

option(JCCL_EMULATOR_TESTS "Build the emulator's own tests (needs GoogleTest)" OFF)

include(../../cmake/Warnings.cmake)
find_package(Threads REQUIRED)

# The first emulated run waits for this build, and most of it is spent parsing standard headers.
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
set(CMAKE_CXX_FLAGS_RELEASE -O1)

set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/lib")
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
include_directories("${CMAKE_CURRENT_SOURCE_DIR}")

# Builds lib<NAME>.so.<ABI>, which exports only the symbols in EXPORTS, under SYMBOL_VERSION if one is given.
function(add_stand_in target)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "NAME;ABI;SYMBOL_VERSION" "EXPORTS;SOURCES")
  set(script "${CMAKE_CURRENT_BINARY_DIR}/${target}.map")
  file(GENERATE OUTPUT "${script}" CONTENT "${ARG_SYMBOL_VERSION} { global: ${ARG_EXPORTS}; local: *; };\n")
  add_library(${target} SHARED ${ARG_SOURCES})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${ARG_NAME} SUFFIX .so.${ARG_ABI} LINK_DEPENDS "${script}")
  # nodelete: stream threads and the exit handler outlive any dlclose.
  target_link_options(${target} PRIVATE "LINKER:--version-script=${script}" LINKER:-z,defs LINKER:-z,nodelete)
  target_link_libraries(${target} PRIVATE Threads::Threads)
endfunction()

# The driver holds the state that the other libraries share, and exports it as C++ symbols.
add_stand_in(driver NAME cuda ABI 1
  EXPORTS "cu*" "_ZN4jccl8emulator*" "_ZNK4jccl8emulator*"
  SOURCES
    driver/api.cpp driver/capture.cpp driver/device.cpp driver/diagnostics.cpp driver/faults.cpp driver/memory.cpp
    driver/settings.cpp driver/stream.cpp)

add_library(runtime OBJECT runtime/device_api.cpp runtime/error_api.cpp runtime/memory_api.cpp runtime/stream_api.cpp)
foreach(version 12090 13030)
  math(EXPR abi "${version} / 1000")
  add_stand_in(runtime${abi} NAME cudart ABI ${abi} SYMBOL_VERSION libcudart.so.${abi}
    EXPORTS "cuda*"
    SOURCES runtime/version_api.cpp)
  target_compile_definitions(runtime${abi} PRIVATE RUNTIME_VERSION=${version})
  target_link_libraries(runtime${abi} PRIVATE runtime driver)
endforeach()

add_stand_in(nccl NAME nccl ABI 2
  EXPORTS "nccl*"
  SOURCES
    nccl/api.cpp nccl/bootstrap.cpp nccl/communicator.cpp nccl/group.cpp nccl/interface.cpp nccl/kernel.cpp
    nccl/lane.cpp nccl/mesh.cpp nccl/multicast.cpp nccl/operation.cpp nccl/plan.cpp nccl/proxy.cpp nccl/reduction.cpp
    nccl/socket.cpp nccl/work_queue.cpp)
target_link_libraries(nccl PRIVATE driver)

if(JCCL_EMULATOR_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()

add_subdirectory(nvrtc)
