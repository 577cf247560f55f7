format: 1
run:
  stdin: "{password}\n"
# The verdict is so short that only the whole output is safe to match.
accept:
  stdout_equals: "Enter password: ok"
controls:
  bad:
    - password: not-the-answer
