format: 1
id: P04_use_your_brain
split: public
binary: a.out
objective: Find a password that the program accepts.
submission: password
runtime_note: It reads the password as one line of input.
