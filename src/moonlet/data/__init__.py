"""`Table`, typed columns in memory, and how frames, arrays and text become one."""
