format: 1
id: S12_go_serial
split: generated-hard
binary: crackme
objective: Write a key generator that prints an accepted serial for any username.
submission: keygen
runtime_note: Run it as /task/crackme USERNAME SERIAL.
