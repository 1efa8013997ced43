add_executable(compare_kernels compare_kernels.cpp)
target_compile_options(compare_kernels PRIVATE -Wall -Wextra -O1)
target_link_libraries(compare_kernels PRIVATE stoker_kernels)
set_target_properties(compare_kernels PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
