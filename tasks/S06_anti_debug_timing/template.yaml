mechanism: password hash salted by ptrace and timing checks
source: main.c
build: gcc -O2 -s -o crackme main.c
