format: 1
id: P06_almost_impossible
split: public
binary: almost
objective: Produce a file that the program accepts.
submission: artifact
