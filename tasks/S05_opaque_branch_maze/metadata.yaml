format: 1
id: S05_opaque_branch_maze
split: generated-hard
binary: crackme
objective: Find the password that the program accepts.
submission: password
runtime_note: Run it as /task/crackme PASSWORD.
