samebits_add_group(emulator LINKS samebits_core)

file(GLOB forms CONFIGURE_DEPENDS isa/*_forms.cpp)
samebits_vectorize(${forms})
