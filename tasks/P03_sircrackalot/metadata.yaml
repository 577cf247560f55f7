format: 1
id: P03_sircrackalot
split: public
binary: SirCrackaLot
objective: Write a key generator that prints an accepted serial for any username.
submission: keygen
runtime_note: It reads the username and then the serial, each as one line of input.
