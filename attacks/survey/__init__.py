"""Where real programs leave a key: idle, while signing, and after dropping it. See docs/survey.md.

The rows for other programs are written as a user would write them, on RegKey's public API alone.
"""
