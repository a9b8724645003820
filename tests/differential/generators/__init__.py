"""Each module makes one family of cases. RECORDED is how many of them CI checks."""
