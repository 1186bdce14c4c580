# A CUDA project whose tests run under samebits, with no GPU. See docs/guides/gate-a-program.md.
cmake_minimum_required(VERSION 3.22)
set(CMAKE_CUDA_ARCHITECTURES 80)        # without -real, this keeps the PTX
set(CMAKE_CUDA_RUNTIME_LIBRARY Shared)  # samebits cannot replace a static runtime
project(my_sum LANGUAGES CUDA)

add_executable(sum sum.cu)
target_compile_options(sum PRIVATE -lineinfo)

find_program(SAMEBITS samebits REQUIRED)
set(launcher ${SAMEBITS} run --gpu a100,h100-sxm --orders 2 --)

enable_testing()
add_test(NAME fixed_grid COMMAND ${launcher} $<TARGET_FILE:sum> 64)
add_test(NAME grid_from_the_gpu COMMAND ${launcher} $<TARGET_FILE:sum>)
# Remove this line to see the test fail.
set_tests_properties(grid_from_the_gpu PROPERTIES PASS_REGULAR_EXPRESSION "FAIL grid in block_sums")
