gemmsteps_add_library(gemmsteps_baselines
  SOURCES baselines.cpp cpu.cpp elementwise.cu
  GPU_SOURCES cublas.cpp cublas_lt.cpp
  EMULATED_SOURCES no_cublas.cpp
  USES gemmsteps gemmsteps_verify
  GPU_LINK CUDA::cublas CUDA::cublasLt)
