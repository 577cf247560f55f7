format: 1
title: Enigma CrackMe v1.0
author: ryndrka
page: https://crackmes.one/crackme/69e588308afd9d6c48b48962
downloads:
  - https://crackmes.one/download/crackme/69e588308afd9d6c48b48962
licence: "crackmes.one's terms: non-commercial use, with credit"
mechanism: serial derived from a name
files:
  - name: enigma_crackme_linux
    bytes: 828056
caveats:
  - Its hash is unknown, so a download is recognised by its size alone.
