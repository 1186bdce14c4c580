samebits_add_group(explain LINKS samebits_gate)
