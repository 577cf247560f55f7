mechanism: key file signed with a small RSA key
source: main.c
build: gcc -O2 -s -o crackme main.c
