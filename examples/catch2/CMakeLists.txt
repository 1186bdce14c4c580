# A project of its own, which holds its ops to an installed samebits. See docs/guides/cpp-tests.md.
cmake_minimum_required(VERSION 3.22)
project(my_ops LANGUAGES CXX)
set(CMAKE_CXX_STANDARD 20)

find_package(Catch2 REQUIRED)  # version 2 or 3
find_package(samebits 0.1 REQUIRED)

add_library(ops_tests OBJECT ops_test.cpp)
target_link_libraries(ops_tests PUBLIC samebits::catch2 Catch2::Catch2WithMain)

foreach(version IN ITEMS correct faulty)
  add_executable(${version} ${version}.cpp)
  target_link_libraries(${version} PRIVATE ops_tests)
endforeach()

enable_testing()
add_test(NAME "the correct ops pass" COMMAND correct)
add_test(NAME "the faulty ops are caught" COMMAND faulty)
set_tests_properties("the faulty ops are caught" PROPERTIES WILL_FAIL ON)
