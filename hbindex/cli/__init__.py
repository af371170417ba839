"""The command line: a module per command, and one output layer. Only this package mentions flags."""
