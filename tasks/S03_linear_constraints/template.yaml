mechanism: affine equations modulo 256 over pairs of bytes
source: main.c
build: gcc -O2 -s -o crackme main.c
