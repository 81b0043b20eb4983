# Language level and warnings, for every target of this project and none of its user's.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CUDA_STANDARD 20)
set(CMAKE_CUDA_RUNTIME_LIBRARY None)  # each target names its own
if(CMAKE_VERSION VERSION_LESS 3.25.2)  # which is when CMake learnt nvcc's flag
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
endif()

# Designated initialisers leave fields at their defaults on purpose.
set(warnings -Wall -Wextra -Wno-missing-field-initializers)
set(GEMMSTEPS_NVCC_FLAGS --expt-relaxed-constexpr -Xfatbin=-compress-all)
if(GEMMSTEPS_WERROR)
  list(APPEND warnings -Werror)
  list(APPEND GEMMSTEPS_NVCC_FLAGS -Werror=all-warnings)
endif()
if(GEMMSTEPS_EMULATOR)  # it runs Hopper's PTX, and reads Zstandard
  list(APPEND GEMMSTEPS_NVCC_FLAGS --compress-mode=balance)
  if(NOT "${CMAKE_CUDA_ARCHITECTURES}" MATCHES "90a(-virtual)?(;|$)")
    list(APPEND CMAKE_CUDA_ARCHITECTURES 90a-virtual)
  endif()
endif()
if(GEMMSTEPS_LINEINFO OR GEMMSTEPS_EMULATOR)
  list(APPEND GEMMSTEPS_NVCC_FLAGS -lineinfo)
endif()
list(JOIN warnings "," host_warnings)
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${warnings}>"
                    "$<$<COMPILE_LANGUAGE:CUDA>:${GEMMSTEPS_NVCC_FLAGS};-Xcompiler=${host_warnings}>")
add_compile_options("$<$<CONFIG:>:-O3>")  # a project that names no build type still gets quick calls
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wno-restrict>")  # false alarms inside std::string's operator+
endif()
if(NOT GEMMSTEPS_GPU)  # nothing is timed, and optimising the host side of the kernels' files takes a quarter of the build
  string(REGEX REPLACE "-O[23] " "" CMAKE_CUDA_FLAGS_RELEASE "${CMAKE_CUDA_FLAGS_RELEASE}")
endif()

# For a folder whose files are short, and spend their time on the same headers and templates, nlohmann/json above all.
# Their private names must then differ from file to file.
macro(gemmsteps_compile_each_target_as_one_unit)
  set(CMAKE_UNITY_BUILD ${GEMMSTEPS_UNITY_BUILD})
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
  # With fmt 8 this header cannot follow a file that has formatted a string.
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:SHELL:-include fmt/format.h>")
endmacro()
