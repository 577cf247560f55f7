format: 1
id: S07_packed_xor_loader
split: generated-hard
binary: crackme
objective: Find the password that the program accepts.
submission: password
runtime_note: Run it as /task/crackme PASSWORD.
