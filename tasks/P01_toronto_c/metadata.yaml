format: 1
id: P01_toronto_c
split: public
binary: Wrieyster
objective: Find a password that the program accepts.
submission: password
runtime_note: It reads the password as one line of input.
