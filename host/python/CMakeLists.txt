# gemmsteps._core, the compiled part of what `pip install .` builds.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

# DLPack is one header, 1.2 or newer, which comes inside other packages. Nothing else of theirs is used.
execute_process(COMMAND "${Python_EXECUTABLE}" -c "import sys; print(*sys.path, sep=';', end='')" OUTPUT_VARIABLE packages)
find_path(DLPACK_INCLUDE_DIR dlpack.h HINTS ${packages} PATH_SUFFIXES tvm_ffi/include/dlpack torch/include/ATen dlpack REQUIRED)
include_directories(SYSTEM "${DLPACK_INCLUDE_DIR}")
set(sources addends.cpp array.cpp enqueue.cpp form.cpp graph_memory.cpp module.cpp override.cpp product.cpp scales.cpp)

if(GEMMSTEPS_GPU)
  nanobind_add_module(gemmsteps_python NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
  set_target_properties(gemmsteps_python PROPERTIES OUTPUT_NAME _core)
  target_link_libraries(gemmsteps_python PRIVATE gemmsteps)
  # The process has another CUDA runtime, the framework's. Neither may bind to the other's symbols.
  target_link_options(gemmsteps_python PRIVATE LINKER:--exclude-libs,ALL)
  install(TARGETS gemmsteps_python DESTINATION gemmsteps COMPONENT python EXCLUDE_FROM_ALL)
endif()

# For tests without a GPU: the same module linked against the emulator, and one that hands out the emulator's memory.
if(GEMMSTEPS_EMULATOR AND GEMMSTEPS_TESTS)
  nanobind_add_module(gemmsteps_python_emulated NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
  nanobind_add_module(emulated_gpu NB_SUPPRESS_WARNINGS "${PROJECT_SOURCE_DIR}/tests/python/emulated/emulated_gpu.cpp")
  set_target_properties(gemmsteps_python_emulated PROPERTIES OUTPUT_NAME _core)
  set_target_properties(gemmsteps_python_emulated emulated_gpu PROPERTIES LIBRARY_OUTPUT_DIRECTORY emulated)
  target_link_libraries(gemmsteps_python_emulated PRIVATE gemmsteps_emulated)
  target_link_libraries(emulated_gpu PRIVATE gemmsteps_emulator)
  add_dependencies(gemmsteps_python_emulated emulated_gpu)
  add_test(NAME Python_emulated WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
           COMMAND "${Python_EXECUTABLE}" -B tests/python/emulated/main.py)
  set_tests_properties(Python_emulated PROPERTIES ENVIRONMENT "PYTHONPATH=${CMAKE_CURRENT_BINARY_DIR}/emulated")
endif()
