# Each part is one unit, optimised as much as its share of the running time deserves.
function(samebits_add_emulator_part name)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  add_library(${name} OBJECT ${sources})
  target_link_libraries(${name} PRIVATE samebits_core)
  set_target_properties(${name} PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
  target_sources(samebits_emulator PRIVATE $<TARGET_OBJECTS:${name}>)
endfunction()

add_library(samebits_emulator STATIC)
target_link_libraries(samebits_emulator PUBLIC samebits_core)

samebits_add_emulator_part(samebits_emulator_reading ptx/*.cpp decode/*.cpp)
samebits_add_emulator_part(samebits_emulator_ptxas ptxas/*.cpp)
samebits_add_emulator_part(samebits_emulator_running isa/*.cpp exec/*.cpp)
samebits_add_emulator_part(samebits_emulator_races races/*.cpp)
samebits_add_emulator_part(samebits_emulator_fast isa/fast/*.cpp)

samebits_vectorize(samebits_emulator_races)
samebits_vectorize(samebits_emulator_fast)
