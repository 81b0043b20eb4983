gemmsteps_add_executable(gemmsteps_calibrate_tests SOURCES cost_model_test.cpp fit_test.cpp tuning_test.cpp
  USES gemmsteps_calibrate LINK GTest::gtest_main OPTIONS -O0)
target_compile_definitions(gemmsteps_calibrate_tests_objects PRIVATE GEMMSTEPS_BENCH="${PROJECT_SOURCE_DIR}/bench")
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
foreach(target IN LISTS GEMMSTEPS_TARGETS)
  string(REPLACE gemmsteps_calibrate_tests "" flavour ${target})
  add_test(NAME Calibrate${flavour} COMMAND ${target})
  add_python_test(CalibrateCommand${flavour} test_calibrate.py "GEMMSTEPS=$<TARGET_FILE:gemmsteps_cli${flavour}>")
endforeach()
