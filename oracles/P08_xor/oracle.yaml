format: 1
run:
  args: ["{password}"]
accept:
  stdout_contains: Pass valid!
reject:
  stdout_contains: Nope.
controls:
  bad:
    - password: not-the-answer
