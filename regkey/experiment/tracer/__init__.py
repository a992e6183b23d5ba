"""The parent of a `Process`'s victim, which it traces with every thread and descendant.

So a daemon cannot slip away, no other process can be stopped, and the kernel kills them all when
the tracer ends, which it does with its caller. The tracer is a process of its own so that a busy
caller does not delay the victim's signals. It imports only this package, `arch` and the standard
library, so that it starts quickly.
"""
