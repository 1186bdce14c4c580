cmake_minimum_required(VERSION 3.22)
project(samebits VERSION 0.1.0 LANGUAGES C CXX)  # FindHDF5 needs C

include(cmake/Toolkit.cmake)

option(SAMEBITS_TESTS "Define the tests, the mutants and the benchmark" ${samebits_has_cuda})
option(SAMEBITS_PYTHON_MODULE "Define the Python module; pip sets this" OFF)
option(SAMEBITS_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
set(SAMEBITS_ARCHITECTURES "75;80;90;100;120" CACHE STRING
    "GPUs that get machine code; the driver compiles the PTX for the others")
set(SAMEBITS_KERNELS_FROM "$ENV{SAMEBITS_KERNELS_FROM}" CACHE PATH
    "Another build of these very sources, whose compiled kernels are to be embedded")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(cmake/Compiler.cmake)
if(samebits_has_cuda)
  include(cmake/Kernels.cmake)
elseif(SAMEBITS_TESTS)
  message(FATAL_ERROR "The tests need the CUDA toolkit. Install it, or set SAMEBITS_TESTS=OFF.")
endif()
include(cmake/Dependencies.cmake)
include(cmake/Embed.cmake)
include(cmake/Simd.cmake)

file(GLOB library_sources CONFIGURE_DEPENDS reference/*.cpp harness/*/*.cpp harness/*/*/*.cpp)
file(GLOB cli_sources CONFIGURE_DEPENDS harness/frontends/cli/*.cpp)
file(GLOB emulator_sources CONFIGURE_DEPENDS harness/emulator/*_forms.cpp)
file(GLOB driver_sources CONFIGURE_DEPENDS harness/compute/devices/cuda_*.cpp)
list(REMOVE_ITEM library_sources ${cli_sources})

if(samebits_has_cuda)
  file(GLOB kernel_sources CONFIGURE_DEPENDS kernels/cuda/*.cu)
  # Only these see the toolkit, so every other object is the same with and without it.
  set_source_files_properties(${driver_sources} PROPERTIES
    COMPILE_OPTIONS "-isystem;${SAMEBITS_CUDA_INCLUDE}")
else()
  list(REMOVE_ITEM library_sources ${driver_sources})
  list(APPEND library_sources harness/compute/devices/link/no_cuda.cpp)
endif()

add_library(samebits_library STATIC ${library_sources})
target_include_directories(samebits_library PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(samebits_library PUBLIC samebits_simd samebits_dependencies)
samebits_share_headers(samebits_library)
samebits_vectorize(${emulator_sources})
# It alone compiles fmt, so it must see that header first.
set_source_files_properties(harness/core/format.cpp PROPERTIES
  SKIP_PRECOMPILE_HEADERS ON SKIP_UNITY_BUILD_INCLUSION ON)

# The files inside the executable, as pairs of a name and a path.
file(GLOB data_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
     suites/*.json golden/manifest.txt golden/recordings/*.json harness/core/output/*.css)
foreach(file IN LISTS data_files)
  list(APPEND embedded_data ${file} ${PROJECT_SOURCE_DIR}/${file})
endforeach()

foreach(source IN LISTS kernel_sources)
  get_filename_component(module ${source} NAME_WE)
  if(SAMEBITS_KERNELS_FROM)
    set(image ${SAMEBITS_KERNELS_FROM}/kernels/${module})
  else()
    set(image ${PROJECT_BINARY_DIR}/kernels/${module})
    samebits_compile_ptx(${image}.ptx ${source})
    samebits_assemble_fatbin(${image}.fatbin ${image}.ptx)
  endif()
  list(APPEND embedded_kernels kernels/${module}.ptx ${image}.ptx
                               kernels/${module}.fatbin ${image}.fatbin)
endforeach()

samebits_embed(${PROJECT_BINARY_DIR}/embedded.cpp ${embedded_data} ${embedded_kernels})
add_library(samebits_embedded OBJECT ${PROJECT_BINARY_DIR}/embedded.cpp)
target_include_directories(samebits_embedded PRIVATE ${PROJECT_SOURCE_DIR})

# The same without the kernels, for the Python module and for users' tests, which launch none.
samebits_embed(${PROJECT_BINARY_DIR}/embedded_data.cpp ${embedded_data})
add_library(samebits_data STATIC ${PROJECT_BINARY_DIR}/embedded_data.cpp)
target_include_directories(samebits_data PRIVATE ${PROJECT_SOURCE_DIR})

add_library(samebits_cli OBJECT ${cli_sources})
target_link_libraries(samebits_cli PUBLIC samebits_library PRIVATE CLI11::CLI11)
target_compile_definitions(samebits_cli PRIVATE SAMEBITS_VERSION="${PROJECT_VERSION}")
set(kernel_targets "none, since this build had no CUDA toolkit")
if(samebits_has_cuda)
  list(TRANSFORM SAMEBITS_ARCHITECTURES PREPEND sm_ OUTPUT_VARIABLE kernel_targets)
  list(APPEND kernel_targets compute_75)
  list(JOIN kernel_targets " " kernel_targets)
endif()
set_source_files_properties(harness/frontends/cli/command_line.cpp PROPERTIES
  COMPILE_DEFINITIONS SAMEBITS_KERNEL_TARGETS="${kernel_targets}" SKIP_PRECOMPILE_HEADERS ON)
target_compile_options(samebits_cli PRIVATE -O0)  # CLI11 is slow to optimise, and runs once
samebits_share_headers(samebits_cli)

add_executable(samebits)
target_link_libraries(samebits PRIVATE samebits_cli samebits_embedded)
samebits_link_standalone(samebits)

include(cmake/Install.cmake)

if(SAMEBITS_PYTHON_MODULE)
  add_subdirectory(python)
endif()

if(SAMEBITS_TESTS)
  enable_testing()
  add_subdirectory(suites)
endif()
