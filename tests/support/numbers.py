"""Operands that are likely to show a fault in arithmetic."""

from hypothesis import strategies as st

LIMBS = st.sampled_from([0, 1, 2, 2**32 - 1, 2**32, 2**63, 2**64 - 2**32, 2**64 - 2, 2**64 - 1])


def numbers(m, width):
    """Numbers of `width` bytes that favour carries, and the edges around m."""
    r, count = 256**width, width // 8
    return st.one_of(
        st.lists(LIMBS | st.integers(0, 2**64 - 1), min_size=count, max_size=count).map(
            lambda parts: sum(part << 64 * i for i, part in enumerate(parts))
        ),
        st.builds(
            lambda near, by: (near + by) % r,
            st.sampled_from([0, m, m // 2, r - m]),
            st.integers(-3, 3),
        ),
        st.builds(
            lambda bit, by: (2**bit + by) % r, st.integers(0, 8 * width - 1), st.integers(-1, 1)
        ),
        st.binary(min_size=width, max_size=width).map(int.from_bytes),
    )
