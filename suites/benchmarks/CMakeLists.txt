add_executable(samebits_benchmarks throughput.cpp fleet.cpp)
target_link_libraries(samebits_benchmarks PRIVATE
  samebits_library samebits_embedded benchmark::benchmark)
set_target_properties(samebits_benchmarks PROPERTIES INSTALL_RPATH $ORIGIN)
