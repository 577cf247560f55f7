mechanism: validator records that are decrypted at run time
source: main.c
build: gcc -O2 -s -o crackme main.c
