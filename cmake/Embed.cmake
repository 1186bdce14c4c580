# Writes a source file that defines embedded_files(). The arguments are pairs of a name and a path.
# Each file is aligned as the driver wants a fatbin, and followed by a NUL as it wants PTX.
function(samebits_embed source)
  set(pairs ${ARGN})
  set(index 0)
  while(pairs)
    list(POP_FRONT pairs name path)
    list(APPEND paths ${path})
    math(EXPR index "${index} + 1")
    set(begin samebits_file_${index})
    set(end ${begin}_end)
    string(APPEND definitions
      "asm(R\"(.pushsection .rodata\n.balign 16\n${begin}: .incbin \"${path}\"\n"
      "${end}: .byte 0\n.popsection)\");\n"
      "extern \"C\" [[gnu::visibility(\"hidden\")]] const char ${begin}[], ${end}[];\n\n")
    string(APPEND entries "      {\"${name}\", {&${begin}[0], &${end}[0]}},\n")
  endwhile()

  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
#include "harness/core/embedded_table.hpp"

@definitions@std::span<const samebits::EmbeddedFile> samebits::embedded_files() {
  static const EmbeddedFile files[] = {
@entries@  };
  return files;
}
]])
  # A unity build would drop these dependencies, and leave old suites and goldens in the executable.
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS "${paths}"
                                                   SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()
