"""Finite inputs on independent channel uses: their labels, their rates, and shaping them."""
