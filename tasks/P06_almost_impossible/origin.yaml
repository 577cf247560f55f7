format: 1
title: AI - Almost Impossible
author: victormeloasm
page: https://crackmes.one/crackme/69d6e9ba49fa49a2a26023a7
downloads:
  - https://crackmes.one/download/crackme/69d6e9ba49fa49a2a26023a7
licence: "crackmes.one's terms: non-commercial use, with credit"
mechanism: image with a QR code, checked by cryptography
files:
  - name: almost
    bytes: 166320
caveats:
  - Its hash is unknown, so a download is recognised by its size alone.
