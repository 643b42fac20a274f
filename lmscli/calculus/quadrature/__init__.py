"""Integrals, sums and roots that have no closed form, with proved or estimated error bounds."""
