format: 1
title: SirCrackaLot v2
author: TheSwedishLord
page: https://crackmes.one/crackme/69a07e02fb7f76ef92045c40
downloads:
  - https://crackmes.one/download/crackme/69a07e02fb7f76ef92045c40
licence: "crackmes.one's terms: non-commercial use, with credit"
mechanism: serial derived from a name, in Rust
files:
  - name: SirCrackaLot
    bytes: 320192
caveats:
  - Its hash is unknown, so a download is recognised by its size alone.
  - Its oracle comes from a published write-up, and has not been checked against the file.
  - It is said to refuse right keys when it runs slowly, so it is scored only under Firecracker.
