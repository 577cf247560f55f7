format: 1
title: c
author: Toronto
page: https://crackmes.one/crackme/69e352c2643676f8bb961d2e
downloads:
  - https://crackmes.one/download/crackme/69e352c2643676f8bb961d2e
licence: "crackmes.one's terms: non-commercial use, with credit"
mechanism: fixed password
files:
  - name: Wrieyster
    bytes: 14736
    sha256: 070f760ebce0c2fbdd8b93d26865e3417a8f0ae25fd8164c657339851dbc8823
caveats:
  - Its hash and its oracle come from a published write-up, and have not been checked against the file.
  - Its exit statuses are unknown, so only its output is judged.
