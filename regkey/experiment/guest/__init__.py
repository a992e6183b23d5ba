"""`GuestProcess`, a victim in a guest of the lab."""
