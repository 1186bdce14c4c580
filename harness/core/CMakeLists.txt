# format.cpp compiles fmt, so it must be the first to include that header.
samebits_add_group(core LINKS samebits_reference samebits_dependencies ALONE format.cpp)
