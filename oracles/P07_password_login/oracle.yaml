format: 1
run:
  stdin: "{password}\n"
accept:
  stdout_contains: Login successful
reject:
  stdout_contains: Login failed
controls:
  bad:
    - password: not-the-answer
