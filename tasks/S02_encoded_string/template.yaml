mechanism: argument encoded by XOR and rotation, then compared with a byte array
source: main.c
build: gcc -O2 -s -o crackme main.c
