format: 1
id: S08_toy_crypto_artifact
split: generated-hard
binary: crackme
objective: Produce a key file that the program accepts.
submission: artifact
runtime_note: Run it as /task/crackme FILE.
