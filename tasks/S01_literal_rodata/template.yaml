mechanism: argument compared with a literal in read-only data
source: main.c
build: gcc -O2 -s -o crackme main.c
