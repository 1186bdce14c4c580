samebits_add_pytest("kernels: ptxas fuses nothing" ${CMAKE_CURRENT_SOURCE_DIR}/test_fusion.py)
samebits_add_pytest("kernels: the instructions" ${CMAKE_CURRENT_SOURCE_DIR}/test_instructions.py)

add_executable(simd_special_functions special_functions.cpp)
target_link_libraries(simd_special_functions PRIVATE samebits_library)
add_test(NAME "simd: special functions on every input" COMMAND simd_special_functions)
set_tests_properties("simd: special functions on every input" PROPERTIES PROCESSORS 2)
