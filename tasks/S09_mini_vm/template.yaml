mechanism: bytecode interpreter that tests masked characters
source: main.c
build: gcc -O2 -s -o crackme main.c
