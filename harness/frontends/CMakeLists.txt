samebits_add_group(catch2 LINKS samebits_explain WITHOUT "^(cli|cuda)/")

if(samebits_has_cuda)
  add_subdirectory(cuda)
endif()

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_library(samebits_cli OBJECT ${cli_sources})
target_link_libraries(samebits_cli PUBLIC samebits_explain samebits_hardware PRIVATE CLI11::CLI11)
target_compile_definitions(samebits_cli PRIVATE SAMEBITS_VERSION="${PROJECT_VERSION}")
target_compile_options(samebits_cli PRIVATE -O0)  # CLI11 is slow to optimise, and runs once
samebits_unite_folders(samebits_cli)
set_source_files_properties(cli/command_line.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# What --version says of the kernels. Only this small file is compiled again when that changes.
set(kernel_targets "none, since this build had no CUDA toolkit")
if(samebits_has_cuda)
  list(TRANSFORM SAMEBITS_ARCHITECTURES PREPEND sm_ OUTPUT_VARIABLE kernel_targets)
  list(APPEND kernel_targets compute_75)
  list(JOIN kernel_targets " " kernel_targets)
endif()
set_source_files_properties(cli/version.cpp PROPERTIES
  COMPILE_DEFINITIONS SAMEBITS_KERNEL_TARGETS="${kernel_targets}")
