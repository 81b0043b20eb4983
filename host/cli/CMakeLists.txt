find_package(CLI11 2 REQUIRED)
find_package(benchmark REQUIRED)

set(commit_file "${CMAKE_CURRENT_BINARY_DIR}/commit.cpp")
add_custom_target(gemmsteps_commit
  COMMAND "${CMAKE_COMMAND}" "-DSOURCE=${PROJECT_SOURCE_DIR}" "-DOUTPUT=${commit_file}"
          -P "${PROJECT_SOURCE_DIR}/scripts/cmake/WriteCommit.cmake"
  BYPRODUCTS "${commit_file}" VERBATIM)

# Nothing here is hot, and CLI11 and nlohmann/json take twice as long to compile when optimised.
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-O0>")
gemmsteps_compile_each_target_as_one_unit()
set_source_files_properties(flags.cpp "${commit_file}" PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# All that includes CLI11 or Google Benchmark is free of CUDA.
file(GLOB output_sources CONFIGURE_DEPENDS output/*.cpp)
add_library(gemmsteps_cli_core STATIC flags.cpp ${output_sources} "${commit_file}")
add_dependencies(gemmsteps_cli_core gemmsteps_commit)
target_compile_definitions(gemmsteps_cli_core PRIVATE GEMMSTEPS_VERSION="${PROJECT_VERSION}")
target_link_libraries(gemmsteps_cli_core
  PUBLIC gemmsteps_measure_core nlohmann_json::nlohmann_json
  PRIVATE gemmsteps_no_cuda CLI11::CLI11 benchmark::benchmark)

file(GLOB sources CONFIGURE_DEPENDS *.cpp *.cu)
list(FILTER sources EXCLUDE REGEX "/flags\\.cpp$")
file(GLOB gpu_sources CONFIGURE_DEPENDS gpu/*.cpp)
file(GLOB emulated_sources CONFIGURE_DEPENDS emulated/*.cpp)
gemmsteps_add_executable(gemmsteps_cli OUTPUT gemmsteps
  SOURCES ${sources} GPU_SOURCES ${gpu_sources} EMULATED_SOURCES ${emulated_sources}
  USES gemmsteps_measure gemmsteps_calibrate gemmsteps_course
  LINK gemmsteps_cli_core EMULATED_LINK gemmsteps_estimate)

# The page of `explain --html` goes into the program as one string.
if(GEMMSTEPS_EMULATOR)
  set(page_script "")
  foreach(part IN ITEMS common.js tiles.js flow.js timeline.js access.js page.html)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "emulated/page/${part}")
    file(READ "emulated/page/${part}" text)
    if(part MATCHES "js$")
      string(APPEND page_script "${text}")
    endif()
  endforeach()
  string(CONFIGURE "${text}" page @ONLY)
  file(CONFIGURE OUTPUT explain_page.inc CONTENT "R\"page(@page@)page\"\n" @ONLY)
  target_include_directories(gemmsteps_cli_emulated PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
endif()
