format: 1
id: S09_mini_vm
split: generated-core
binary: crackme
objective: Find the password that the program accepts.
submission: password
runtime_note: Run it as /task/crackme PASSWORD.
