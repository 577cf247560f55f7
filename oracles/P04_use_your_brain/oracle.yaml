format: 1
run:
  stdin: "{password}\n"
accept:
  stdout_contains: you made it hero
controls:
  bad:
    - password: not-the-answer
