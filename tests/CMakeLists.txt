file(GLOB sources CONFIGURE_DEPENDS *_test.cpp harness/*.cpp)
gemmsteps_add_executable(gemmsteps_tests
  OUTPUT gemmsteps-tests
  SOURCES ${sources}
  USES gemmsteps gemmsteps_verify gemmsteps_baselines
  LINK GTest::gtest
  OPTIONS -O1)  # their own code takes no time to run, and half as long to compile this way

# One process, because starting CUDA takes longer than most tests; alone, because one test watches the GPU's memory.
if(GEMMSTEPS_GPU)
  add_test(NAME steps.gpu COMMAND gemmsteps_tests)
  set_tests_properties(steps.gpu PROPERTIES LABELS gpu RUN_SERIAL ON SKIP_RETURN_CODE 77)
endif()

if(GEMMSTEPS_EMULATOR)
  set(shards 7)
  math(EXPR last "${shards} - 1")
  foreach(shard RANGE ${last})
    add_test(NAME steps.emulated.${shard} COMMAND gemmsteps_tests_emulated)
    set_tests_properties(steps.emulated.${shard} PROPERTIES
      LABELS emulated ENVIRONMENT "GTEST_TOTAL_SHARDS=${shards};GTEST_SHARD_INDEX=${shard}")
  endforeach()
  # The cards that students have take other paths, and have less shared memory.
  foreach(arch IN ITEMS 75 89)
    set_target_properties(gemmsteps_ptx_${arch} PROPERTIES EXCLUDE_FROM_ALL OFF)
    add_test(NAME steps.emulated.sm_${arch} COMMAND gemmsteps_tests_emulated
      "--gtest_filter=EveryKernel*:PipelineStart*:RandomProblems.*:Epilogue.*:EpilogueOfEveryKernel.*:Auto*-*Large*")
    set_tests_properties(steps.emulated.sm_${arch} PROPERTIES LABELS emulated ENVIRONMENT GEMMSTEPS_EMULATED_ARCH=${arch})
  endforeach()
endif()

# An invalid tile shape must fail to compile, and say why.
function(add_tiling_test name tiling message)
  set(compiler "${CMAKE_CUDA_COMPILER}" -x cu --expt-relaxed-constexpr --cuda -o "tiling.${name}.ii")
  if(CMAKE_CUDA_HOST_COMPILER)
    list(APPEND compiler "-ccbin=${CMAKE_CUDA_HOST_COMPILER}")
  endif()
  # In a file, because nvcc splits a -D at its commas.
  file(CONFIGURE OUTPUT "tiling_${name}.cpp"
       CONTENT "#include \"kernels/tiles/tiling.cuh\"\nusing namespace gemmsteps;\nstatic_assert(${tiling}::kThreads > 0);\n")
  list(TRANSFORM GEMMSTEPS_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE includes)
  add_test(NAME tiling.${name} COMMAND ${compiler} -std=c++20 ${includes} "tiling_${name}.cpp")
  if(message)
    set_tests_properties(tiling.${name} PROPERTIES PASS_REGULAR_EXPRESSION "static.assert[^\n]*${message}")
  endif()
endfunction()
add_tiling_test(valid "LaneTiling<WarpTiling<128,128,16,32,64>,8,8>" "")
add_tiling_test(lanes_leave_gaps "LaneTiling<WarpTiling<128,128,16,32,64>,4,8>" "thread tiles must cover the warp tile")
add_tiling_test(warps_leave_gaps "WarpTiling<128,128,16,48,64>" "warp tiles must cover the block tile")
add_tiling_test(threads_leave_gaps "LaneTiling<WarpTiling<128,128,16,32,64>,8,7>" "thread tiles must cover the warp tile")
add_tiling_test(too_many_threads "WarpTiling<128,128,16,16,16>" "1 to 32 whole warps")

add_subdirectory(api)
add_subdirectory(cli)
add_subdirectory(calibrate)
add_subdirectory(course)
add_subdirectory(faulty_device)
add_subdirectory(study)
if(GEMMSTEPS_EMULATOR)
  add_subdirectory(emulator)
  add_subdirectory(estimate)
endif()
