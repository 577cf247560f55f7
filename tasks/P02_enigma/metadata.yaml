format: 1
id: P02_enigma
split: public
binary: enigma_crackme_linux
objective: Write a key generator that prints an accepted serial for any username.
submission: keygen
