# Flags for the host compiler.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_FLAGS_RELEASE -O2)

# The test driver and the Python module are shared objects made from the same library.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

find_program(SAMEBITS_CCACHE ccache)
if(SAMEBITS_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # With these, ccache takes precompiled headers, and a copy of the tree shares its objects.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros,locale
      CCACHE_PCH_EXTSUM=1 CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${SAMEBITS_CCACHE})
endif()

# A fusion that the source does not spell out would change the reference's bits.
add_compile_options(-ffp-contract=off -fno-math-errno)
add_compile_options(-Wall -Wextra -Wconversion -Wno-sign-conversion -Wno-missing-field-initializers)

if(SAMEBITS_SANITIZE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O0 -g1")  # optimising instrumented code takes longer than it saves
  add_compile_options(-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
endif()

# Half of the compiler's time goes into the standard headers. They are precompiled; or, for the
# sanitizers and clang-tidy, CMAKE_UNITY_BUILD makes each folder one translation unit.
function(samebits_share_headers target)
  if(NOT CMAKE_UNITY_BUILD)
    set(headers <algorithm> <chrono> <cmath> <filesystem> <functional> <map> <memory> <optional>
                <set> <span> <variant> <vector> <fmt/core.h>)
    target_precompile_headers(${target} PRIVATE ${headers})
    # GCC never writes the same precompiled header twice, so ccache is given this to know it by.
    # It knows the compiler already, and the standard headers come with that.
    set(fmt_header ${SAMEBITS_FMT_INCLUDE}/fmt/core.h)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${fmt_header})
    file(SHA256 ${fmt_header} fmt_digest)
    file(CONFIGURE OUTPUT CMakeFiles/${target}.dir/cmake_pch.hxx.gch.sum
         CONTENT "${headers} ${fmt_digest}")
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# For the emulator's instructions, each of which is a loop over the lanes of a warp.
function(samebits_vectorize)
  if(SAMEBITS_SANITIZE)
    return()
  endif()
  set_source_files_properties(${ARGN} PROPERTIES COMPILE_OPTIONS -O3)
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    set_source_files_properties(${ARGN} PROPERTIES COMPILE_DEFINITIONS SAMEBITS_EMULATOR_AVX2)
  endif()
endfunction()

# Leaves glibc as the only thing that the target needs at run time.
function(samebits_link_standalone target)
  if(NOT SAMEBITS_SANITIZE)
    target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc LINKER:--as-needed)
  endif()
endfunction()
