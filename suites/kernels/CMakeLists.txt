add_executable(simd_special_functions special_functions.cpp)
target_link_libraries(simd_special_functions PRIVATE samebits_library)
add_test(NAME "simd: special functions on every input" COMMAND simd_special_functions)
set_tests_properties("simd: special functions on every input" PROPERTIES PROCESSORS 2)

add_executable(sfu_recordings sfu_recordings.cpp)
target_link_libraries(sfu_recordings PRIVATE samebits_library)
add_test(NAME "emulator: approximate instructions as recorded"
         COMMAND sfu_recordings ${PROJECT_SOURCE_DIR}/suites/fixtures/special-functions)
