"""RegKey's cryptography in plain Python. It shares no code with the product."""
