"""The `decompile` command: Ghidra's decompiler on x86 ELF files."""
