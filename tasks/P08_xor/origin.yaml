format: 1
title: simple XOR crackme
author: YandereMia
page: https://crackmes.one/crackme/6946be18523504d8c842eb7e
downloads:
  - https://crackmes.one/download/crackme/6946be18523504d8c842eb7e
licence: "crackmes.one's terms: non-commercial use, with credit"
mechanism: argument rebuilt from XOR
files:
  - name: crackme
    bytes: 15480
    sha256: 2a49183334834ce77e544366c805d4a374fa01a60e01fc78780392ac7f9e577b
caveats:
  - Its hash and its oracle come from a published write-up, and have not been checked against the file.
