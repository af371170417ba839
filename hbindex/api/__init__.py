"""The public functions, which the commands call. Import them from ``hbindex`` itself."""
