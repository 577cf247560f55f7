format: 1
id: S06_anti_debug_timing
split: generated-core
binary: crackme
objective: Find the password that the program accepts.
submission: password
runtime_note: Run it as /task/crackme PASSWORD.
