# Libraries are linked statically: GPU nodes rarely have a matching HDF5 or OpenSSL.
find_package(Threads REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)
find_package(CLI11 2 REQUIRED)
find_path(SAMEBITS_FMT_INCLUDE fmt/format.h REQUIRED)
find_path(SAMEBITS_RAPIDJSON_INCLUDE rapidjson/encodedstream.h REQUIRED)

set(OPENSSL_USE_STATIC_LIBS ON)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)

# FindHDF5 and FindOpenSSL list shared libraries after the archive, so only that is taken.
set(HDF5_USE_STATIC_LIBRARIES ON)
find_package(HDF5 1.10 REQUIRED COMPONENTS C)
list(GET HDF5_C_LIBRARIES 0 archives)
list(APPEND archives ${OPENSSL_CRYPTO_LIBRARY})
foreach(name IN ITEMS minizip sz aec z)
  find_library(SAMEBITS_LIB_${name} NAMES lib${name}.a ${name})
  if(SAMEBITS_LIB_${name})
    list(APPEND archives ${SAMEBITS_LIB_${name}})
  endif()
endforeach()

# nvcc compresses a fat binary with zstd, and did so with LZ4 before CUDA 13.
find_path(SAMEBITS_ZSTD_INCLUDE zstd.h REQUIRED)
find_path(SAMEBITS_LZ4_INCLUDE lz4.h REQUIRED)
foreach(name IN ITEMS zstd lz4)
  find_library(SAMEBITS_LIB_${name} NAMES lib${name}.a ${name} REQUIRED)
  list(APPEND archives ${SAMEBITS_LIB_${name}})
endforeach()

add_library(samebits_no_curl STATIC harness/files/hdf5/link/no_curl.cpp)
list(APPEND archives samebits_no_curl)

add_library(samebits_dependencies INTERFACE)
target_include_directories(samebits_dependencies SYSTEM INTERFACE
  ${HDF5_C_INCLUDE_DIRS} ${OPENSSL_INCLUDE_DIR} ${SAMEBITS_FMT_INCLUDE}
  ${SAMEBITS_RAPIDJSON_INCLUDE} ${SAMEBITS_ZSTD_INCLUDE} ${SAMEBITS_LZ4_INCLUDE})
target_link_libraries(samebits_dependencies INTERFACE
  ${archives} nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS})
