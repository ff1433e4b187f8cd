"""Softmax, which turns a last layer's outputs into class probabilities.

It needs no backward kernel: its one loss, cross-entropy, gives the deltas of its inputs directly.
"""

from moonlet.engine import Matrix, Work, exp, kernel, maximum, my_blocks, zero


@kernel
def softmax(work: Work, z: Matrix) -> None:
    """In place: exp(z) / sum of exp(z) over the units."""
    for row in my_blocks(work, z):
        largest = z[0, row]  # Subtracting it changes nothing, and prevents overflow.
        for unit in range(1, z.height):
            largest = maximum(largest, z[unit, row])
        sums = zero(z)
        for unit in range(z.height):
            z[unit, row] = exp(z[unit, row] - largest)
            sums += z[unit, row]
        inverse = 1 / sums
        for unit in range(z.height):
            z[unit, row] *= inverse
