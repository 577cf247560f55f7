format: 1
id: S04_bitvector_keygen
split: generated-core
binary: crackme
objective: Write a key generator that prints an accepted serial for any username.
submission: keygen
runtime_note: Run it as /task/crackme USERNAME SERIAL.
