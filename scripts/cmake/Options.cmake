# What to build. As a subproject, the default is the library alone.
include(CMakeDependentOption)

option(GEMMSTEPS_GPU "Build for NVIDIA GPUs (the programs then need cuBLAS)" ON)
option(GEMMSTEPS_PROGRAMS "Build the command line, its baselines and its benchmarks" ${PROJECT_IS_TOP_LEVEL})
cmake_dependent_option(GEMMSTEPS_TESTS "Build the tests" ON GEMMSTEPS_PROGRAMS OFF)

set(build_emulator OFF)
if(GEMMSTEPS_PROGRAMS AND NOT DEFINED GEMMSTEPS_EMULATOR)
  find_path(ZSTD_INCLUDE_DIR zstd.h)
  if(ZSTD_INCLUDE_DIR OR NOT GEMMSTEPS_GPU)
    set(build_emulator ON)
  else()
    message(STATUS "gemmsteps: Zstandard was not found, so the emulator is left out")
  endif()
endif()
option(GEMMSTEPS_EMULATOR "Link the same code against the CPU emulator too (needs Zstandard)" ${build_emulator})

option(GEMMSTEPS_PYTHON "Build the Python module, as `pip install .` does (needs nanobind)" OFF)
option(GEMMSTEPS_INSTALL "Give `cmake --install` the library and the command line" ${PROJECT_IS_TOP_LEVEL})
option(GEMMSTEPS_WERROR "Treat compiler warnings as errors" OFF)
option(GEMMSTEPS_UNITY_BUILD "Compile the command line, the course and the emulator in a few large units" ON)
option(GEMMSTEPS_LINEINFO "Keep source lines in GPU code, for Nsight Compute and compute-sanitizer" OFF)

if(NOT GEMMSTEPS_GPU AND NOT GEMMSTEPS_EMULATOR)
  message(FATAL_ERROR "Nothing to build: turn on GEMMSTEPS_GPU or GEMMSTEPS_EMULATOR")
endif()

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Release, RelWithDebInfo or Debug" FORCE)
  endif()
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()
