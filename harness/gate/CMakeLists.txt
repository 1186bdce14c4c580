samebits_add_group(gate LINKS samebits_compute)
