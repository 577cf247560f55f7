format: 1
id: S10_symbolic_resistant_checksum
split: generated-hard
binary: crackme
objective: Find the password that the program accepts.
submission: password
runtime_note: Run it as /task/crackme PASSWORD.
