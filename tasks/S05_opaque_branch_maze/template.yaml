mechanism: permuted byte checks among opaque predicates and dead decoys
source: main.c
build: gcc -O2 -s -o crackme main.c
