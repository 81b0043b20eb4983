# The library's sources.
get_filename_component(GEMMSTEPS_ROOT "${CMAKE_CURRENT_LIST_DIR}/../.." ABSOLUTE)

file(GLOB_RECURSE GEMMSTEPS_TUNED_KERNELS CONFIGURE_DEPENDS "${GEMMSTEPS_ROOT}/kernels/core/*.cu"
  "${GEMMSTEPS_ROOT}/kernels/tiles/*.cu" "${GEMMSTEPS_ROOT}/kernels/passes/*.cu" "${GEMMSTEPS_ROOT}/kernels/tuned/*.cu")
file(GLOB GEMMSTEPS_LAUNCHER_SOURCES CONFIGURE_DEPENDS
  "${GEMMSTEPS_ROOT}/host/launcher/*.cpp" "${GEMMSTEPS_ROOT}/host/auto/*.cpp" "${GEMMSTEPS_ROOT}/host/api/*.cpp"
  "${GEMMSTEPS_ROOT}/kernels/tuned/*.cpp" "${GEMMSTEPS_ROOT}/kernels/tuned/*/*.cpp")

# Kernels that only Hopper can run are compiled for Hopper alone.
set(hopper_only "/kernels/(tuned/(wgmma_persistent|skinny_wgmma|split)/[^/]*|passes/(planes|outer_scales)\\.cu)$")
set(GEMMSTEPS_KERNEL_SOURCES ${GEMMSTEPS_TUNED_KERNELS})
set(GEMMSTEPS_HOPPER_SOURCES ${GEMMSTEPS_TUNED_KERNELS})
list(FILTER GEMMSTEPS_KERNEL_SOURCES EXCLUDE REGEX "${hopper_only}")
list(FILTER GEMMSTEPS_HOPPER_SOURCES INCLUDE REGEX "${hopper_only}")

# Every step's file defines the same names, so each is compiled in a namespace of its own.
file(GLOB step_files CONFIGURE_DEPENDS RELATIVE "${GEMMSTEPS_ROOT}"
  "${GEMMSTEPS_ROOT}/kernels/gemm/*.cu" "${GEMMSTEPS_ROOT}/kernels/gemv/*.cu")
list(LENGTH step_files step_count)
set(declarations "")
foreach(file IN LISTS step_files)
  string(REGEX REPLACE "^.*/[0-9]*_?([^/]+)\\.cu$" "\\1" name "${file}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${GEMMSTEPS_ROOT}/${file}")
  file(STRINGS "${GEMMSTEPS_ROOT}/${file}" includes REGEX "^#include ")
  file(STRINGS "${GEMMSTEPS_ROOT}/${file}" needs_hopper REGEX "^#define GEMM_ARCH 90")
  list(JOIN includes "\n" includes)
  file(STRINGS "${GEMMSTEPS_ROOT}/${file}" has_small_tiles REGEX "^#ifdef GEMM_SMALL_TILES")
  set(spaces ${name})
  if(has_small_tiles)
    list(APPEND spaces ${name}_small)
  endif()
  set(macros "")
  foreach(space IN LISTS spaces)
    set(unit "${PROJECT_BINARY_DIR}/generated/steps/${space}.cu")
    configure_file("${GEMMSTEPS_ROOT}/host/api/step_file.cu.in" "${unit}" @ONLY)
    set(macros "#define GEMM_SMALL_TILES")
    if(needs_hopper)
      list(APPEND GEMMSTEPS_HOPPER_SOURCES "${unit}")
    else()
      list(APPEND GEMMSTEPS_KERNEL_SOURCES "${unit}")
    endif()
    string(APPEND declarations "namespace ${space} { StepFile step_file(); }\n")
  endforeach()
endforeach()
file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/generated/step_files.hpp" @ONLY CONTENT [[
#pragma once
#include "host/api/step_file.hpp"
namespace gemmsteps::ladder {
constexpr int kStepFiles = @step_count@;
@declarations@}
]])

set(GEMMSTEPS_INCLUDE_DIRS "${GEMMSTEPS_ROOT}" "${GEMMSTEPS_ROOT}/kernels/core/include" "${PROJECT_BINARY_DIR}/generated")
