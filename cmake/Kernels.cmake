# Each .cu file becomes one PTX text. The emulator interprets that text, and the GPU's machine code
# is assembled from it, so both run the same program.
file(REAL_PATH ${SAMEBITS_NVCC} nvcc_itself)
get_filename_component(SAMEBITS_CUDA_BIN ${nvcc_itself} DIRECTORY)
find_path(SAMEBITS_CUDA_INCLUDE cuda.h REQUIRED HINTS ${SAMEBITS_CUDA_BIN}/../include)

file(GLOB kernel_headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/cuda/*.cuh
                                           ${PROJECT_SOURCE_DIR}/kernels/cuda/*.hpp)

# OVERLAY is a folder that is searched for includes first.
function(samebits_compile_ptx ptx source)
  cmake_parse_arguments(PARSE_ARGV 2 "" "" OVERLAY DEPENDS)
  get_filename_component(folder ${ptx} DIRECTORY)
  file(MAKE_DIRECTORY ${folder})
  set(includes ${_OVERLAY} ${PROJECT_SOURCE_DIR})
  list(TRANSFORM includes PREPEND -I)
  add_custom_command(OUTPUT ${ptx} VERBATIM
    COMMAND ${nvcc_itself} -std=c++20 -arch=compute_75 -ccbin ${CMAKE_CXX_COMPILER} ${includes}
            -ptx ${source} -o ${ptx}
    # cuRAND's header brings a megabyte of tables that only its other generators read.
    COMMAND sed -i -E "/^\\.(global|const) .* (precalc_xorwow|mrg32k3a|__cr_lgamma_table)/d" ${ptx}
    DEPENDS ${source} ${kernel_headers} ${_DEPENDS})
endfunction()

# Left uncompressed, so that the test driver can find the PTX inside.
function(samebits_assemble_fatbin fatbin ptx)
  set(codes ${SAMEBITS_ARCHITECTURES})
  list(TRANSFORM codes PREPEND sm_)
  list(PREPEND codes compute_75)
  list(JOIN codes "," codes)
  add_custom_command(OUTPUT ${fatbin} VERBATIM
    COMMAND ${nvcc_itself} -ccbin ${CMAKE_CXX_COMPILER} -fatbin --no-compress
            -gencode "arch=compute_75,code=\"${codes}\"" ${ptx} -o ${fatbin}
    DEPENDS ${ptx})
endfunction()
