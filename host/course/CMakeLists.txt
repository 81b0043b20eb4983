# Nothing here is hot but the trace.
add_compile_options(-O0)
gemmsteps_compile_each_target_as_one_unit()
set_source_files_properties(pipeline_measures.cpp trace.cpp PROPERTIES COMPILE_OPTIONS -O2)

add_library(gemmsteps_course_core STATIC channel.cpp files.cpp process.cpp)
target_link_libraries(gemmsteps_course_core PUBLIC gemmsteps_shapes)

gemmsteps_add_library(gemmsteps_course
  SOURCES compiler.cpp known_mistakes.cpp user_file.cpp user_step.cpp wrapper.cpp host_code.cpp
  GPU_SOURCES on_gpu.cpp rerun.cpp
  EMULATED_SOURCES diagnosis.cpp examine.cpp exercise.cpp grade.cpp occupancy.cpp on_emulator.cpp pipeline_measures.cpp
                   speed.cpp submissions.cpp trace.cpp
  USES gemmsteps_verify
  LINK gemmsteps_course_core nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
target_compile_definitions(gemmsteps_course_objects PRIVATE "GEMMSTEPS_NVCC=\"${CMAKE_CUDA_COMPILER}\"")

# What the programs read at run time lies in ../share/gemmsteps: here as links, and as copies once installed.
set(GEMMSTEPS_DATA_FOLDERS host/course/include host/launcher/include kernels/exercises kernels/ptx)
set(GEMMSTEPS_DATA_FOLDERS ${GEMMSTEPS_DATA_FOLDERS} PARENT_SCOPE)
foreach(folder IN LISTS GEMMSTEPS_DATA_FOLDERS)
  get_filename_component(parent "share/gemmsteps/${folder}" DIRECTORY)
  file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/${parent}")
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/${folder}" "${PROJECT_BINARY_DIR}/share/gemmsteps/${folder}" SYMBOLIC)
endforeach()
