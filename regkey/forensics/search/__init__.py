"""Finds known secrets in a dump. It knows no kind of key.

A `Secret` becomes a `Pattern` for each of its forms, and a matcher turns those into `Hit`s.
"""
