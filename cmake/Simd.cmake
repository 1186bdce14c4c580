# The vector kernels are one source, compiled once for each instruction set. The executable stays
# portable: kernels/simd/instruction_sets.cpp asks the processor before any of them runs.
set(simd_source ${PROJECT_SOURCE_DIR}/kernels/simd/kernels.cpp)

# The baseline comes first, so that the linker keeps its copies of the standard library's inline
# functions. Only an unoptimised build has any.
set(simd_sets baseline)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  list(APPEND simd_sets avx2 avx512)
  set(simd_flags_avx2 -mavx2 -mfma -mf16c)
  set(simd_flags_avx512 ${simd_flags_avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    # One turn of a sampler's loop is a long chain, so four turns are interleaved.
    list(APPEND simd_flags_avx2 -funroll-loops --param=max-unroll-times=4 -fschedule-insns
         -fsched-pressure --param=max-unrolled-insns=600 --param=max-average-unrolled-insns=600)
  endif()
endif()

function(samebits_compile_simd target set)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_definitions(${target} PRIVATE SAMEBITS_INSTRUCTION_SET=${set})
  # No vector leaves its translation unit, so how one would be passed does not matter.
  target_compile_options(${target} PRIVATE ${simd_flags_${set}} -Wno-psabi)
  set_target_properties(${target} PROPERTIES UNITY_BUILD OFF)
endfunction()

add_library(samebits_simd STATIC kernels/simd/instruction_sets.cpp)
target_include_directories(samebits_simd PRIVATE ${PROJECT_SOURCE_DIR})
set_target_properties(samebits_simd PROPERTIES UNITY_BUILD OFF)
foreach(set IN LISTS simd_sets)
  add_library(samebits_simd_${set} OBJECT ${simd_source})
  samebits_compile_simd(samebits_simd_${set} ${set})
  target_sources(samebits_simd PRIVATE $<TARGET_OBJECTS:samebits_simd_${set}>)
  if(NOT set STREQUAL baseline)
    # clang-tidy reads the source once for each command that it finds.
    set_target_properties(samebits_simd_${set} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  endif()
endforeach()
