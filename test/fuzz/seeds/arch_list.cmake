80-real;90a;100f-virtual;all-major
