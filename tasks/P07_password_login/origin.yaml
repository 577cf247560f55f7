format: 1
title: Password Login
author: Loz
page: https://crackmes.one/crackme/5c90a72d33c5d4776a837f07
downloads:
  - https://crackmes.one/download/crackme/5c90a72d33c5d4776a837f07
licence: "crackmes.one's terms: non-commercial use, with credit"
mechanism: string manipulation in C++
files:
  - name: crackme
    bytes: 21136
    sha256: cd00215df69e55cb05aaab1df4bb22533aecbe97fbbe1aa9d73aa853987c324a
