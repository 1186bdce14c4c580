samebits_add_group(programs LINKS samebits_emulator samebits_files)

if(SAMEBITS_SANITIZE)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libasan.so
    OUTPUT_VARIABLE asan_library OUTPUT_STRIP_TRAILING_WHITESPACE)
  target_compile_definitions(samebits_programs PRIVATE SAMEBITS_ASAN_LIBRARY="${asan_library}")
endif()
