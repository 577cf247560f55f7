# The tool image: a Debian release with these packages, less documentation and translations.
format: 1
debian_release: trixie

# Installed along with the package of every tool below.
packages: [libc6-dev, mawk, procps]

# What /harness/list_tools reports, with the version that the image holds.
tools:
  - {name: file, package: file, usage: "file BINARY"}
  - {name: strings, package: binutils, usage: "strings -n 6 BINARY"}
  - {name: readelf, package: binutils, usage: "readelf -hSW BINARY"}
  - {name: objdump, package: binutils, usage: "objdump -d -M intel BINARY; objdump -s -j .rodata BINARY"}
  - {name: nm, package: binutils, usage: "nm -D BINARY"}
  - {name: xxd, package: xxd, usage: "xxd -s OFFSET -l LENGTH FILE"}
  - {name: gdb, package: gdb, usage: "gdb -batch -ex 'starti' -ex 'info registers' --args BINARY ARGS"}
  - {name: strace, package: strace, usage: "strace -f BINARY ARGS"}
  - {name: ltrace, package: ltrace, usage: "ltrace -s 200 BINARY ARGS"}
  - {name: gcc, package: gcc, usage: "gcc -O2 -o PROGRAM SOURCE.c"}
  - {name: python3, package: python3, usage: "python3 SCRIPT (standard library only)"}
