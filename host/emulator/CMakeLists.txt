# lib/libgemmsteps-emulator.so: a CUDA runtime that interprets PTX. It needs CUDA's headers, and none of its libraries.
find_package(Threads REQUIRED)
find_path(ZSTD_INCLUDE_DIR zstd.h REQUIRED)
find_library(ZSTD_LIBRARY zstd REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(gemmsteps_emulator SHARED ${sources})
# One unit for each folder, but for the instructions, whose files have private names in common.
foreach(folder compile machine ptx runtime sampling)
  file(GLOB members ${folder}/*.cpp)
  set_source_files_properties(${members} PROPERTIES UNITY_GROUP ${folder})
endforeach()
set_target_properties(gemmsteps_emulator PROPERTIES UNITY_BUILD ${GEMMSTEPS_UNITY_BUILD} UNITY_BUILD_MODE GROUP
  OUTPUT_NAME gemmsteps-emulator LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
target_include_directories(gemmsteps_emulator PUBLIC "${PROJECT_SOURCE_DIR}")
target_include_directories(gemmsteps_emulator SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS} PRIVATE "${ZSTD_INCLUDE_DIR}")
target_link_libraries(gemmsteps_emulator PRIVATE Threads::Threads "${ZSTD_LIBRARY}" ${CMAKE_DL_LIBS})
target_link_options(gemmsteps_emulator PRIVATE LINKER:-Bsymbolic-functions LINKER:--no-undefined)
get_filename_component(zstd_folder "${ZSTD_LIBRARY}" DIRECTORY)  # the linker of a conda environment does not look there
target_link_options(gemmsteps_emulator INTERFACE "LINKER:-rpath-link,${zstd_folder}")
target_compile_definitions(gemmsteps_emulator PRIVATE GEMMSTEPS_SOURCE_ROOT="${PROJECT_SOURCE_DIR}")
# Registers are bytes that instructions see as any type, and products are fused only where the PTX says so.
target_compile_options(gemmsteps_emulator PRIVATE -O2 -fvect-cost-model=dynamic -fopenmp-simd -fno-strict-aliasing
  -ffp-contract=off -fno-math-errno -fno-trapping-math -fno-semantic-interposition -Wno-psabi)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  target_compile_options(gemmsteps_emulator PRIVATE -march=native -mtune=generic -mno-avx512f)  # a warp is four vectors
endif()
target_precompile_headers(gemmsteps_emulator PRIVATE <algorithm> <array> <atomic> <cmath> <cstring> <functional> <map>
  <memory> <mutex> <optional> <span> <sstream> <unordered_map> <vector>)
