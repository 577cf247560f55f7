format: 1
id: P07_password_login
split: public
binary: crackme
objective: Find a password that the program accepts.
submission: password
runtime_note: It reads the password as one line of input.
