format: 1
title: Use your brain
author: tdaron
page: https://crackmes.one/crackme/69d8fe40471059af19ad08ca
downloads:
  - https://crackmes.one/download/crackme/69d8fe40471059af19ad08ca
licence: "crackmes.one's terms: non-commercial use, with credit"
mechanism: password check in tangled control flow
files:
  - name: a.out
    bytes: 180416
    sha256: 74dac86091d2b943ed99c55c183f0d38afae5c975cac88ff17157bf0d34de452
caveats:
  - Its hash and its oracle come from a published write-up, and have not been checked against the file.
  - Its exit status on success is unknown, so only its output is judged.
