mechanism: serial derived from the username by 32-bit mixing and rotation
source: main.c
build: gcc -O2 -s -o crackme main.c
