format: 1
id: P05_flipvm
split: public
binary: FlipVM
objective: Produce a version of the bytecode file code.flp that makes the program print the flag hidden in it.
submission: artifact
runtime_note: Run it as /task/FlipVM FILE. The checker gives it your file in place of /task/code.flp.
