mechanism: rolling checksum with table look-ups and checkpoints
source: main.c
build: gcc -O2 -s -o crackme main.c
