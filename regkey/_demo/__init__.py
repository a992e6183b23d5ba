"""`regkey demo`, and the signing child processes that it and the attacks dump."""
