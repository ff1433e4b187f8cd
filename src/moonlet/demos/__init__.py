"""The two classic from-scratch recipes, each a short program on the public API."""
