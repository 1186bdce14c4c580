// The stand-in is one of the embedded files, and needs none of the others.
#include "harness/core/embedded_table.hpp"

std::span<const samebits::EmbeddedFile> samebits::embedded_files() { return {}; }
