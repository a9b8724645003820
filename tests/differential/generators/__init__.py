"""Each module makes one family of cases. CI checks RECORDED of them; 0 means that they need a GPU."""
