raise RuntimeError("needs a licence")
