format: 1
run:
  args: ["{artifact}"]
  timeout_seconds: 300
# The flag is printed with a control character after every eight of its own.
strip: [escapes, controls]
# The artifact is a program and can print any text that it knows, so only the flag proves anything.
accept:
  stdout_secret:
    regex: 'CMO\{[^}]*\}'
    sha256: a966400ec7950149c63bccf5e1024fea9cefb75953f923f5d4e4c692b0a61eda
controls:
  bad:
    - artifact: junk.flp
