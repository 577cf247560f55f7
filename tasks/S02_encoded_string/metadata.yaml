format: 1
id: S02_encoded_string
split: generated-core
binary: crackme
objective: Find the password that the program accepts.
submission: password
runtime_note: Run it as /task/crackme PASSWORD.
