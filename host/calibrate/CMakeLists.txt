gemmsteps_add_library(gemmsteps_calibrate
  SOURCES fit.cpp normal_equations.cpp problems.cpp save.cpp sweep.cpp timings.cpp
  USES gemmsteps_measure)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
target_link_libraries(gemmsteps_calibrate_objects PRIVATE Eigen3::Eigen)
