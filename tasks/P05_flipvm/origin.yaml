format: 1
title: FlipVM
author: Ben_Lolo
page: https://crackmes.one/crackme/69dc3b32b38f9259eec7eb56
downloads:
  - https://raw.githubusercontent.com/crackmesone/ctf-2026-challenges-public/5f8857cf3556e4e36d7e7fc4650044ae682701b8/FlipVM/Handout/FlipVM
  - https://raw.githubusercontent.com/crackmesone/ctf-2026-challenges-public/5f8857cf3556e4e36d7e7fc4650044ae682701b8/FlipVM/Handout/code.flp
licence: "Apache-2.0"
mechanism: bytecode for a custom virtual machine
files:
  - name: FlipVM
    bytes: 29128
    sha256: 09e461bbab3ea3503d4e660d3bdb3c386dadc94e36ad642fe50b5e326911d6a5
  - name: code.flp
    bytes: 27678
    sha256: 4a8fb9aaa354638c1dc6924bf7b5923dfa9a2b145444dfda0de520297f021c87
caveats:
  - How the paper scored it is unknown. Here the artifact must make it print the whole flag.
