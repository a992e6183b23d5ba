"""A model of Intel's RTM that runs Mimosa's shipped machine code. It says nothing about speed."""
