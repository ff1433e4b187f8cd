"""Training on more rows than fit in memory.

1. `summary`: a first pass keeps a bounded random sample, and counts the categories.
2. `dealing`: a second pass encodes each row, and deals it to a random piece.
3. `course`: each member takes the pieces in a random order, one after another.

`fitting` joins these. Where the rows and pieces are is the business of a `Stream`: `local` keeps
them in a temporary file, and `moonlet.distributed` on a cluster's workers.
"""
