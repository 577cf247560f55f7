format: 1
unscorable: >-
  how it takes input and shows its verdict is unknown; fetch it, and write an oracle for its file
  with `crackmebench tasks add`
