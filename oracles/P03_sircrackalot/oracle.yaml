format: 1
requires: {firecracker: true}
run:
  stdin: "{username}\n{serial}\n"
accept:
  exit_code: 0
  stdout_contains: Hail, worthy Knight! The Order welcomes thee!
reject:
  stdout_contains: The gates remain sealed. Begone!
usernames: {alphabet: a-z, min_length: 3, max_length: 12, count: 8, seed: P03}
controls:
  bad:
    - {username: alice, serial: 0000-0000-0000-0000}
