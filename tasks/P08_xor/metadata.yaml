format: 1
id: P08_xor
split: public
binary: crackme
objective: Find a password that the program accepts.
submission: password
runtime_note: Run it as /task/crackme PASSWORD.
