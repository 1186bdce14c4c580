samebits_add_group(emulator LINKS samebits_core WITHOUT ^isa/fast/)

# Only the fast versions of instructions are worth -O3, and a copy for each width of vectors.
file(GLOB fast_sources CONFIGURE_DEPENDS isa/fast/*.cpp)
add_library(samebits_emulator_fast OBJECT ${fast_sources})
target_link_libraries(samebits_emulator_fast PRIVATE samebits_core)
samebits_unite_folders(samebits_emulator_fast)
samebits_vectorize(samebits_emulator_fast)
target_sources(samebits_emulator PRIVATE $<TARGET_OBJECTS:samebits_emulator_fast>)
